"""Builds the core: Cython runs once per source, and the C compiler once per variant."""

import os
import sysconfig
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

GENERATED = Path("build/generated")
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "embedsignature": True,
}

# Never -march=native, which no wheel can use, or -ffast-math, which deletes NaN checks.
GNU = ["-O3", "-g0", "-fno-trapping-math", "-fno-math-errno", "-ffp-contract=fast"]
GNU_AVX2 = [*GNU, "-mavx2", "-mfma"]
GNU_AVX512 = [*GNU_AVX2, *(f"-mavx512{part}" for part in ("f", "dq", "cd", "bw", "vl"))]
FLAGS = {
    "baseline": {"gnu": GNU, "msvc": ["/O2"]},
    "avx2": {"gnu": GNU_AVX2, "msvc": ["/O2", "/arch:AVX2"]},
    "avx512": {"gnu": [*GNU_AVX512, "-mprefer-vector-width=512"], "msvc": ["/O2", "/arch:AVX512"]},
}
X86 = sysconfig.get_platform().endswith(("x86_64", "amd64"))
VARIANTS = list(FLAGS) if X86 else ["baseline"]

# The builds of each source that runs in inner loops, with their macros.
KERNELS = {
    "swarmprop._core.vectors": {"": []},
    "swarmprop._core.landscapes": {"": []},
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
    def build_extensions(self):
        self.parallel = os.cpu_count()
        family = "msvc" if self.compiler.compiler_type == "msvc" else "gnu"
        for extension in self.extensions:
            flags = FLAGS.get(extension.name.rpartition("_")[2], FLAGS["baseline"])
            extension.extra_compile_args = flags[family]
            extension.include_dirs = [np.get_include()]
            extension.define_macros = [
                *extension.define_macros,
                ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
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
