"""Checks all that one x86-64 Linux machine can about the builds. docs/platforms.md says what.

    python tools/check_builds.py [CHECK ...]

It builds what is committed, in a temporary folder.
"""

import os
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from wine import Windows

ROOT = Path(__file__).resolve().parents[1]
PYTHONS = ("3.11", "3.12", "3.13")
CORE_TESTS = ["tests/core", "tests/optimizers", "tests/test_functions.py"]
SIMD = ("baseline", "avx2", "avx512")
PLATFORMS = {
    "linux": ["manylinux_x86_64", "manylinux_aarch64", "musllinux_x86_64", "musllinux_aarch64"],
    "macos": ["macosx_x86_64", "macosx_arm64"],
    "windows": ["win_amd64"],
}


def run(*command, cwd=None, **env):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=os.environ | env, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{(done.stdout + done.stderr)[-5000:]}")
    return done.stdout + done.stderr


def last_line(text):
    return text.strip().splitlines()[-1]


def environment(name, *packages, python=PYTHONS[0]):
    """A new virtual environment's interpreter."""
    run("uv", "venv", "--python", python, name)
    run("uv", "pip", "install", "--python", name, *packages)
    return Path(name, "bin", "python").absolute()


@cache
def source():
    run("git", "clone", ROOT, "source")
    return Path("source").absolute()


@cache
def sdist():
    run("uv", "build", "--sdist", "--out-dir", "dist", source())
    return next(Path("dist").glob("*.tar.gz")).absolute()


@cache
def wheel(python, name="gcc", **env):
    """A wheel from the sdist."""
    folder = Path(f"wheel-{python}-{name}")
    run("uv", "build", "--no-cache", "--wheel", "--python", python, "-o", folder, sdist(), **env)
    return next(folder.glob("*.whl")).absolute()


@cache
def installed(python):
    return environment(f"installed-{python}", wheel(python), python=python)


def main_job(*python, simd=()):
    return last_line(run(*python, source() / "tools" / "main_job.py", *simd))


def core_tests(name, build, test=None):
    python = environment(name, wheel(PYTHONS[0], name, **build), "pytest", "hypothesis")
    return last_line(run(python, "-m", "pytest", "-q", *CORE_TESTS, cwd=source(), **test or {}))


def check_wheels():
    return "\n".join(main_job(installed(python)) for python in PYTHONS)


def check_git():
    python = environment("git", "pip")
    run(python, "-m", "pip", "install", f"git+{source().as_uri()}")
    return main_job(python)


def check_lowest():
    requirements = ["--resolution", "lowest-direct", "-r", source() / "pyproject.toml"]
    python = environment("lowest", *requirements, "--extra", "test")
    run("uv", "pip", "install", "--python", python, "--no-deps", wheel(PYTHONS[0]))
    # Old libraries use what the newest of their own dependencies have deprecated.
    tests = run(python, "-m", "pytest", "-q", "-W", "ignore::DeprecationWarning", cwd=source())
    return f"{main_job(python)}\n{last_line(tests)}"


def check_auditwheel():
    run("uvx", "--with", "patchelf", "auditwheel", "repair", "-w", "repaired", wheel(PYTHONS[0]))
    (repaired,) = Path("repaired").iterdir()
    glibc = min(map(int, re.findall(r"manylinux_2_(\d+)", repaired.name)))
    assert glibc <= 28, repaired.name
    assert ".libs/lib" not in run(sys.executable, "-m", "zipfile", "-l", repaired)
    return f"{repaired.name}, {repaired.stat().st_size / 1e6:.1f} MB, with no libraries bundled"


def check_cibuildwheel():
    builds = []
    for platform, tags in PLATFORMS.items():
        command = ["uvx", "cibuildwheel", "--print-build-identifiers", "--platform", platform]
        found = re.findall(r"^cp\S+$", run(*command, cwd=source()), re.MULTILINE)
        wanted = {f"cp{python.replace('.', '')}-{tag}" for python in PYTHONS for tag in tags}
        assert wanted <= set(found), wanted - set(found)
        assert {build.partition("-")[2] for build in found} == set(tags), found
        builds += found
    return " ".join(builds)


def check_actionlint():
    return run("actionlint", cwd=source()) or "no findings"


def check_clang():
    return core_tests("clang", {"CC": "clang"})


def check_plain_c():
    """The form of the kernels that MSVC gets."""
    return core_tests("plain", {"CPPFLAGS": "-DSWARMPROP_PLAIN_C"})


def check_sanitizers():
    flags = "-fsanitize=address,undefined -fno-sanitize-recover=all"
    runtimes = [run("gcc", f"-print-file-name=lib{n}.so").strip() for n in ("asan", "stdc++")]
    test = {"LD_PRELOAD": " ".join(runtimes), "PYTHONMALLOC": "malloc"}
    test["ASAN_OPTIONS"] = "detect_leaks=0:allocator_may_return_null=1"
    return core_tests("sanitizers", {"CFLAGS": flags, "LDFLAGS": flags}, test)


def check_no_avx():
    """A child process is not emulated, so the tests that run in this one are added."""
    python = environment("emulated", wheel(PYTHONS[0]), "pytest", "hypothesis")
    emulated = ["qemu-x86_64", "-cpu", "Nehalem", "-U", "OPENBLAS_CORETYPE", python]
    files = [f"tests/core/test_{name}.py" for name in ("losses", "gradients", "primitives")]
    tests = run(*emulated, "-m", "pytest", "-q", *files, cwd=source())
    return f"{main_job(*emulated, simd=['baseline'])}\n{last_line(tests)}"


def check_windows():
    """The main job with each build of the kernels that this processor has, and the suite."""
    windows = Windows("windows", run, environment("zig", "ziglang"))
    windows.create(source())
    windows.unpack(wheel(PYTHONS[0], "windows", **windows.build_settings()))
    widest = windows.python("-c", "import swarmprop; print(swarmprop.SIMD)").split()[0]
    job = source() / "tools" / "main_job.py"
    lines = [
        last_line(windows.python(job, simd, SWARMPROP_SIMD=simd))
        for simd in SIMD[: SIMD.index(widest) + 1]
    ]
    # Under Wine, a study on Dask waits for a killed worker for longer than this test allows.
    suite = ["-m", "pytest", "-q", "-k", "not though_a_worker_is_killed"]
    return "\n".join([*lines, last_line(windows.python(*suite, cwd=source()))])


def check_aarch64():
    """Counts the fused multiply-adds and the divisions that work on whole NEON registers."""
    build = {"CC": "aarch64-linux-gnu-gcc", "_PYTHON_HOST_PLATFORM": "linux-aarch64"}
    python = environment("cross", "setuptools", "cython", "numpy", "scipy")
    run(python, "setup.py", "build_ext", "-b", Path("aarch64").absolute(), cwd=source(), **build)
    counts = []
    for library in sorted(Path("aarch64/swarmprop/_core").glob("*_*.so")):
        code = run("aarch64-linux-gnu-objdump", "-d", library)
        sums, divisions = (
            len(re.findall(rf"{op}\s+v\d+\.(2d|4s)", code)) for op in ("fmla", "fdiv")
        )
        name = library.name.partition(".")[0]
        if name != "cpu":
            assert name.endswith("baseline")
            assert sums, name
            assert divisions or "network" not in name  # the activations
            counts.append(f"{name}: {sums} fmla, {divisions} fdiv")
    assert len(counts) == 4, counts
    return "\n".join(counts)


if __name__ == "__main__":
    checks = {name[6:]: f for name, f in list(globals().items()) if name.startswith("check_")}
    if unknown := set(sys.argv[1:]) - set(checks):
        sys.exit(f"unknown check {unknown.pop()}; the checks are {', '.join(checks)}")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or checks:
            print(f"{name}: {checks[name]()}", flush=True)
