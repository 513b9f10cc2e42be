"""Usage: programs.py NAME SCALE. An ordinary program, which prints a digest of each result."""

import json
import resource
import sys
from typing import Any

import analyses
import numpy as np
import simulations

PACKAGE_OF_MODULE = {"sklearn": "scikit-learn"}

name, scale = sys.argv[1], float(sys.argv[2])
rng = np.random.default_rng(0)


def noise(rows: int, cols: int) -> Any:
    values = rng.random((int(rows * scale), int(cols * scale)))
    values -= 0.5
    return values


def digest(result: Any) -> Any:
    """Returns four numbers that depend on every element."""
    probes, matrix = np.random.default_rng(1), result.reshape(len(result), -1)
    columns = probes.standard_normal((4, len(matrix))) @ matrix
    return (columns @ probes.standard_normal(matrix.shape[1])).tolist()


def with_fixed_signs(values: Any, vectors: Any) -> Any:
    """An eigenvector's sign is arbitrary, so each is turned to face one random direction."""
    vectors *= np.sign(np.random.default_rng(2).standard_normal(len(vectors)) @ vectors)
    return values, vectors


def pca() -> Any:
    from sklearn.decomposition import PCA

    model = PCA(100, svd_solver="full").fit(noise(14000, 7000))
    return model.explained_variance_, model.components_.T


def logistic_regression() -> Any:
    from sklearn.linear_model import LogisticRegression

    x = noise(60000, 6000)
    x *= np.geomspace(1, 0.01, x.shape[1])
    labels = (x @ rng.standard_normal((x.shape[1], 20))).argmax(axis=1)
    return [LogisticRegression(C=100, max_iter=150, tol=0).fit(x, labels).coef_]


def kernel_ridge() -> Any:
    from sklearn.kernel_ridge import KernelRidge

    x = noise(24000, 4000)
    return [KernelRidge(kernel="rbf").fit(x, x[:, 0]).dual_coef_]


def eigsh() -> Any:
    from scipy.sparse import linalg

    a = noise(24000, 2000)
    return with_fixed_signs(*linalg.eigsh(a @ a.T, 100, v0=a[:, 0]))


def eigh() -> Any:
    from scipy import linalg

    return with_fixed_signs(*linalg.eigh(noise(10000, 10000)))


def expm() -> Any:
    from scipy import linalg

    return [linalg.expm(noise(10000, 10000))]


def torch_model() -> Any:
    import torch

    torch.manual_seed(0)
    x, width = torch.from_numpy(noise(16384, 4096)).float(), int(4096 * scale)
    layers = [x for _ in range(4) for x in (torch.nn.Linear(width, width), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers)
    optimiser = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(3):
        optimiser.zero_grad()
        loss: Any = torch.nn.functional.mse_loss(model(x), x)
        loss.backward()
        optimiser.step()
    # The loss itself hardly depends on the products.
    return [next(model.parameters()).grad.numpy()]


def mpi_subspace_iteration() -> Any:
    """Each rank has some rows of one matrix."""
    from mpi4py import MPI

    rows, basis = noise(20000, 6000) * (1 + MPI.COMM_WORLD.rank), noise(6000, 1000)
    for _ in range(10):
        product = rows.T @ (rows @ basis)
        MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, product)
        basis, r = np.linalg.qr(product)
    return basis, r.T


def results() -> Any:
    for module in (analyses, simulations):
        if hasattr(module, name):
            return getattr(module, name)(scale)
    return globals()[name]()


try:
    digests = [digest(result) for result in results()]
except ModuleNotFoundError as error:
    missing = str(error.name).partition(".")[0]
    sys.exit(f"the package {PACKAGE_OF_MODULE.get(missing, missing)} is missing ({error})")
peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
sys.stdout.write(json.dumps({"digests": digests, "peak_mib": peak_mib}) + "\n")
