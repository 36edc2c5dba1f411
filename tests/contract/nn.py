from sk_egoheight import TwoStreamClassifier, TwoStreamRegressor

SMALL = {"epochs": 4, "batch_size": 64, "learning_rate": 0.005, "random_state": 0}
INSTANCES = [TwoStreamRegressor(**SMALL), TwoStreamClassifier(streams="spatial", **SMALL)]
