#!/bin/sh
# Numba reads no cache that it cannot also write to, and the image's root may be read-only.
set -eu
mkdir -p "$NUMBA_CACHE_DIR"
cp -R "$COMPILED_KERNELS/." "$NUMBA_CACHE_DIR"
exec "$@"
