"""Builds the core: Cython runs once per source, and the C compiler once per variant."""

import os
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

GENERATED = Path(f"build/generated-{np.__version__}")  # the C code fits one NumPy's headers
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "embedsignature": True,
}

# Never -march=native, which no wheel can use, or -ffast-math, which deletes NaN checks.
UNIX = ["-O3", "-g0", "-fno-math-errno", "-ffp-contract=fast"]
COMPILERS = {
    "gcc": [*UNIX, "-fno-trapping-math"],  # or it will not turn comparisons into blends
    "clang": [*UNIX, "-Wno-unreachable-code", "-Wno-unused-function"],  # of generated code
    "msvc": ["/O2", "/fp:precise", "/fp:contract"],
}
# Any other target, macOS's universal2 among them, gets the baseline alone.
X86 = sysconfig.get_platform().endswith(("x86_64", "amd64"))
AVX2 = ["-mavx2", "-mfma"]
AVX512 = [*AVX2, *(f"-mavx512{part}" for part in ("f", "dq", "cd", "bw", "vl"))]
INSTRUCTIONS = {
    "baseline": {"unix": ["-msse3"] * X86, "msvc": []},  # which NumPy needs anyway
    "avx2": {"unix": AVX2, "msvc": ["/arch:AVX2"]},
    "avx512": {"unix": [*AVX512, "-mprefer-vector-width=512"], "msvc": ["/arch:AVX512"]},
}
VARIANTS = list(INSTRUCTIONS) if X86 else ["baseline"]

# The builds of each source that runs in inner loops, with their macros.
KERNELS = {
    "swarmprop._core.vectors": {"": []},
    "swarmprop._core.landscapes": {"": []},
    "swarmprop._core.expression": {"": []},
    "swarmprop._core.laws": {"": []},
    "swarmprop._core.network": {"_float64": [], "_float32": [("SWARMPROP_FLOAT32", "1")]},
}


def variants_of(extension):
    """One extension per build, each a two-line C file around the generated one."""
    if extension.name not in KERNELS:
        yield extension
        return
    stem = extension.name.rpartition(".")[2]
    source = Path(extension.sources[0])
    for suffix, macros in KERNELS[extension.name].items():
        for simd in VARIANTS:
            wrapper = source.with_name(f"{stem}{suffix}_{simd}.c")
            text = f'#define PyInit_{stem} PyInit_{wrapper.stem}\n#include "{source.name}"\n'
            if not wrapper.exists():
                wrapper.write_text(text)
            yield Extension(
                f"{extension.name}{suffix}_{simd}",
                [wrapper.as_posix()],
                define_macros=macros,
                depends=[source.as_posix()],
            )


class BuildVariants(build_ext):
    def compiler_name(self):
        if self.compiler.compiler_type == "msvc":
            self.compiler.initialize()  # before the threads, which would race to do it
            return "msvc"
        version = subprocess.check_output([*self.compiler.compiler_so, "--version"], text=True)
        return "clang" if "clang" in version else "gcc"

    def build_extensions(self):
        self.parallel, compiler = os.cpu_count(), self.compiler_name()
        for extension in self.extensions:
            simd = INSTRUCTIONS.get(extension.name.rpartition("_")[2], INSTRUCTIONS["baseline"])
            family = "msvc" if compiler == "msvc" else "unix"
            extension.extra_compile_args = [*COMPILERS[compiler], *simd[family]]
            extension.include_dirs = [np.get_include()]
            extension.define_macros = [
                *extension.define_macros,
                ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
                ("SWARMPROP_X86", str(int(X86))),
            ]
        super().build_extensions()


sources = cythonize(
    "src/swarmprop/**/*.pyx",
    build_dir=GENERATED.as_posix(),
    include_path=["src/swarmprop/_core"],
    compiler_directives=DIRECTIVES,
)
setup(
    ext_modules=[variant for source in sources for variant in variants_of(source)],
    cmdclass={"build_ext": BuildVariants},
)
