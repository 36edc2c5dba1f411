from ._bins import bin_heights as bin_heights
from ._person.cropper import PersonCropper as PersonCropper
from ._sampler import FrameSampler as FrameSampler
from ._stacker import OpticalFlowStacker as OpticalFlowStacker
