"""The stacks that `make test-stacks` runs: what each installs, and which tests it runs there."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

OLDEST_PYTHON = "3.10"
# TensorBoard imported pkg_resources up to 2.20, and later releases of setuptools lack it.
OLD_SETUPTOOLS = "setuptools<81"


@dataclass(frozen=True)
class Stack:
    tests: tuple[str, ...]
    """Arguments of pytest, with paths from the repository's root."""
    packages: tuple[str, ...] | None = None
    """What is installed beside the project and the test tools. None: the environment of `make test`."""
    pip_packages: tuple[str, ...] = ()
    """Installed by pip, whose configuration can point to other builds than uv would take."""
    base: str | None = None
    """A stack whose environment serves this one too. `packages` then go ahead of that stack's own."""
    at_lower_bounds: bool = False
    python: str | None = None
    programs: tuple[str, ...] = ()
    """Names that scripts/install-programs.sh knows."""
    variables: Mapping[str, str] = field(default_factory=dict)


KERAS_TESTS = ("tests/stacks/keras_releases", "tests/capture", "tests/keras_json")

# The slowest come first, so that none is left to run alone at the end.
STACKS = {
    "install": Stack(tests=("tests/stacks/install",)),
    # TensorFlow 2.15 comes with Keras 2.15. The tab on this stack is tested in `install`.
    "oldest": Stack(
        tests=("tests", "--ignore=tests/browser", "tests/stacks/oldest", "tests/stacks/keras_releases"),
        packages=(OLD_SETUPTOOLS,),
        at_lower_bounds=True,
        python=OLDEST_PYTHON,
    ),
    "keras-3.3": Stack(KERAS_TESTS, packages=("tensorflow==2.16.*", "keras==3.3.*", OLD_SETUPTOOLS)),
    # keras-hub 0.32 does not import on Keras 3.16.
    "keras-3.15": Stack(
        (*KERAS_TESTS, "tests/stacks/hub_models"),
        packages=("tensorflow==2.22.*", "keras==3.15.*", "keras-hub==0.32.*"),
    ),
    "jax": Stack(
        tests=("tests/stacks/jax_backend", "tests/capture/any_backend"),
        packages=("keras==3.16.*", "jax>=0.6,<0.11"),
        variables={"KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu"},
    ),
    "pytorch": Stack(
        tests=("tests/stacks/pytorch", "tests/capture/any_backend"),
        packages=(
            "keras==3.16.*",
            "transformers==5.27.*",
            "tensorboardX==2.6.*",
            "torchview==0.2.7",
            "accelerate==1.16.*",
            "lightning==2.6.*",
            "peft==0.22.*",
        ),
        pip_packages=("torch==2.13.0",),
        variables={"KERAS_BACKEND": "torch"},
    ),
    "oracle": Stack(tests=("tests/stacks/oracle",)),
    "slow": Stack(tests=("tests", "-m", "slow")),
    "jupyter": Stack(
        tests=("tests/stacks/jupyter",), packages=("jupyterlab==4.7.*",), programs=("chromium",)
    ),
    "firefox": Stack(tests=("tests/stacks/firefox",), packages=("marionette_driver",), programs=("firefox",)),
    **{
        f"pytorch-keras-{release}": Stack(
            tests=("tests/capture/any_backend/test_answers.py", "tests/capture/any_backend/test_fit.py"),
            packages=(f"keras=={release}.*",),
            base="pytorch",
            variables={"KERAS_BACKEND": "torch"},
        )
        for release in ("3.10", "3.15")
    },
}
