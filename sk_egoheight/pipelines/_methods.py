"""The names of the methods and formats, which the command line lists without loading them."""

HEIGHT_METHODS = ("auto", "geometry", "two-stream", "temporal", "spatial", "hog")
POSE_METHODS = ("auto", "bow", "keypoints")
OUTPUT_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
POSE_SUFFIXES = (*OUTPUT_TABLE_SUFFIXES, ".trc", ".mot", ".bvh")
