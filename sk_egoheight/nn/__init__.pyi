from ._convolution.layer import PooledConv3d as PooledConv3d
from ._estimators import TwoStreamClassifier as TwoStreamClassifier
from ._estimators import TwoStreamRegressor as TwoStreamRegressor
from ._modules import SpatialNetwork as SpatialNetwork
from ._modules import TemporalNetwork as TemporalNetwork
from ._modules import TwoStreamNetwork as TwoStreamNetwork
