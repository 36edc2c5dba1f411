"""From a capture's own skeleton, or its joint centres, to the ten parts with y up."""
