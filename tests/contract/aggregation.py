from sklearn.linear_model import LogisticRegression, Ridge

from sk_egoheight import VideoClassifier, VideoRegressor

INSTANCES = [VideoClassifier(LogisticRegression()), VideoRegressor(Ridge(alpha=0.01))]
