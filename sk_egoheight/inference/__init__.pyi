from ._heights import predict_heights as predict_heights
