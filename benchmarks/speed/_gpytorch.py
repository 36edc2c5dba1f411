"""Our Gaussian process in GPyTorch."""

import gpytorch
import numpy as np
import torch

# On three of these outputs, L-BFGS needed this many exact gradients to come within 0.5 of our log
# likelihoods; Adam had not after 45. The timed step is GPyTorch's default, cheaper estimate.
GPYTORCH_STEPS = 35


class BatchedModel(gpytorch.models.ExactGP):
    """The same kernel in GPyTorch, with one set of hyperparameters per output, in float32."""

    def __init__(self, X: np.ndarray, y: np.ndarray) -> None:
        targets = torch.tensor(((y - y.mean(axis=0)) / y.std(axis=0)).T).float()
        batch, kernels = {"batch_shape": targets.shape[:1]}, gpytorch.kernels
        likelihood = gpytorch.likelihoods.GaussianLikelihood(**batch)
        super().__init__(torch.tensor(X).float(), targets, likelihood)
        radial, linear = kernels.RBFKernel(**batch), kernels.LinearKernel(**batch)
        radial.lengthscale = float(np.sqrt(2 * X.var(axis=0).sum()))
        linear.variance, likelihood.noise = 1 / X.shape[1], 0.1
        self.kernel = (
            kernels.ScaleKernel(radial, **batch) + kernels.ConstantKernel(**batch) + linear
        )

    def forward(self, X: torch.Tensor) -> gpytorch.distributions.MultivariateNormal:
        zeros = torch.zeros_like(self.train_targets)
        return gpytorch.distributions.MultivariateNormal(zeros, self.kernel(X))

    def likelihoods(self) -> torch.Tensor:
        """Return each output's log marginal likelihood per row."""
        criterion = gpytorch.mlls.ExactMarginalLogLikelihood(self.likelihood, self)
        return criterion(self(*self.train_inputs), self.train_targets)


def gpytorch_step(X: np.ndarray, y: np.ndarray) -> None:
    BatchedModel(X, y).likelihoods().sum().backward()
