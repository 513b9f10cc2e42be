"""Installed from a clone or from the package, blasx needs nothing of its source."""

import os
import shutil
import subprocess
import sys
import tarfile

import pytest
from harness import ROOT

pytestmark = pytest.mark.uninstrumented


def files_in(tree):
    return {str(path.relative_to(tree)) for path in tree.rglob("*") if not path.is_dir()}


def check_installed(shim, product, prefix, config):
    with config.open("a") as settings:
        settings.write("min_size = 20\n")
    blasx = prefix / "bin/blasx"
    assert shim.run(blasx, "run", "--", product, 10, 30, preload=False).routes == ["cpu", "gpu"]
    assert str(config) in shim.run(blasx, "config", preload=False).stdout


def test_installing_from_a_clone_and_from_the_package(shim, product):
    shim.needs(
        (ROOT / ".git").exists() and shutil.which("clang") and shutil.which("dpkg-deb"),
        "a git checkout, clang or dpkg",
    )
    source, staged, spare = (shim.scratch / name for name in ("source", "staged", "spare"))
    subprocess.run(["git", "clone", "-q", ROOT.as_uri(), source], check=True)

    def make(*words):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("MAKE")}
        command = ["make", "-s", "-j2", "CC=clang", "CFLAGS=-O0", *words]
        subprocess.run(command, cwd=source, env=environment, check=True)

    make("install", f"DESTDIR={staged}", "PREFIX=/opt/blasx")
    assert {
        "lib/blasx/libblas.so",
        "etc/blasx.conf",
        "share/man/man1/blasx.1",
        "share/blasx/blasx.jl",
    } < files_in(staged / "opt/blasx")

    make("install", f"HOME={shim.scratch}", "PREFIX=~/spare")
    assert "bin/blasx" in files_in(spare)
    make("uninstall", f"PREFIX={spare}")
    assert files_in(spare) == set()
    (spare / "etc/blasx.conf").write_text("mode = cpu\n")
    make("install", f"PREFIX={spare}")
    make("uninstall", f"PREFIX={spare}")
    assert files_in(spare) == {"etc/blasx.conf"}
    assert (spare / "etc/blasx.conf").read_text() == "mode = cpu\n"

    make("dist", "deb")
    (archive,), (package,) = (list(source.glob(f"build/blasx*.{x}")) for x in ("tar.gz", "deb"))
    with tarfile.open(archive) as contents:
        assert archive.name.replace(".tar.gz", "/Makefile") in contents.getnames()
    unpacked = shim.scratch / "unpacked"
    subprocess.run(["dpkg-deb", "-x", package, unpacked], check=True)
    shutil.rmtree(source)

    moved = (staged / "opt/blasx").rename(shim.scratch / "moved")
    check_installed(shim, product, moved, moved / "etc/blasx.conf")
    check_installed(shim, product, unpacked / "usr", unpacked / "etc/blasx.conf")


CUDA_13 = {"libcublas.so.13": "", "libcusolver.so.12": ""}
WHEELS_12 = {"libcublas.so.12": "cublas/lib", "libcusolver.so.11": "cusolver/lib"}


@pytest.mark.parametrize(
    ("folder", "libraries", "variable"),
    [
        ("lib64", CUDA_13, "CUDA_HOME"),
        ("lib", CUDA_13, "CONDA_PREFIX"),
        ("site-packages/nvidia/cu13/lib", CUDA_13, "UNUSED"),
        ("site-packages/nvidia", WHEELS_12, "UNUSED"),
    ],
)
def test_where_cuda_is_found(shim, program, folder, libraries, variable):
    shim.needs_fake()
    fake, root = shim.build / "fake_cuda", shim.scratch / "root"
    expected = []
    for (name, place), original in zip(libraries.items(), CUDA_13, strict=True):
        (root / folder / place).mkdir(parents=True, exist_ok=True)
        expected.append(shutil.copy(fake / original, root / folder / place / name))
    (root / "site-packages").mkdir(exist_ok=True)
    module = shutil.copy(program("wrong_blas.c", "-shared"), root / "site-packages")
    shutil.copy(fake / "libcuda.so.1", shim.scratch)
    script = (
        f"import ctypes, numpy; ctypes.CDLL('{module}'); numpy.linalg.inv(numpy.eye(3));"
        "print(open('/proc/self/maps').read())"
    )
    variables = {"LD_LIBRARY_PATH": shim.scratch, "CONDA_PREFIX": None, variable: root}
    result = shim.run(sys.executable, "-c", script, mode="gpu", **variables)
    assert result.routes == ["gpu"]
    assert all(str(path) in result.stdout for path in expected)
