"""Loading the parts of a Hugging Face model."""

from typing import Any

from sk_egoheight._utils.extras import import_extra


def load_image_processor(name: str) -> Any:
    """Return the image processor of the model with this name or folder."""
    import_extra("transformers", "transformers")
    # In many releases, the same class at the top of transformers demands torchvision.
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    return AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
