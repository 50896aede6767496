#!/bin/sh
set -eu
# numba will not read a cache that it cannot write to, so the image's kernels are copied out.
mkdir -p "$NUMBA_CACHE_DIR"
cp -R "$COMPILED_KERNELS"/. "$NUMBA_CACHE_DIR"
exec alsobought "$@"
