# From the top of the repository: docker build --file deploy/Dockerfile --tag clickwake:0.1.0 .

FROM python:3.11-slim-bookworm AS base
# Numba's cache is keyed by processor model. The generic one makes it valid on machines other than the builder.
ENV PATH=/opt/clickwake/bin:$PATH \
    COMPILED_KERNELS=/opt/clickwake/kernels \
    NUMBA_CPU_NAME=generic \
    PYTHONUNBUFFERED=1

FROM python:3.11-bookworm AS install
WORKDIR /source
COPY LICENSE README.md constraints.txt pyproject.toml ./
COPY models models
COPY state state
COPY streams streams
RUN python -m venv /opt/clickwake \
    && /opt/clickwake/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM base
COPY --from=install /opt/clickwake /opt/clickwake
COPY deploy/compile-kernels.sh deploy/entrypoint.sh /opt/clickwake/bin/
RUN NUMBA_CACHE_DIR="$COMPILED_KERNELS" compile-kernels.sh \
    && chmod -R a+rX "$COMPILED_KERNELS" \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /tmp clickwake \
    && install -d -o clickwake -g clickwake /var/lib/clickwake

ENV NUMBA_CACHE_DIR=/tmp/kernels \
    CLICKWAKE_METRICS_HOST=0.0.0.0 \
    CLICKWAKE_METRICS_PORT=9100
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/clickwake
EXPOSE 8000 9100
ENTRYPOINT ["entrypoint.sh"]
CMD ["clickwake", "--help"]
