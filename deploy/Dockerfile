# From the project's root: docker build -f deploy/Dockerfile -t alsobought .
FROM python:3.11-slim AS installed
RUN python -m venv /opt/alsobought
ENV PATH=/opt/alsobought/bin:$PATH
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt '.[s3,postgres]' \
    && NUMBA_CACHE_DIR=/opt/kernels python deploy/compile_kernels.py \
    && chmod -R a+rX /opt/kernels

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home alsobought \
    && install -d -o alsobought -g alsobought /store
COPY --from=installed /opt /opt
COPY deploy/entrypoint.sh /opt/entrypoint.sh
# Only /tmp and the store are written to.
ENV PATH=/opt/alsobought/bin:$PATH \
    HOME=/tmp \
    COMPILED_KERNELS=/opt/kernels \
    NUMBA_CACHE_DIR=/tmp/kernels \
    ALSOBOUGHT_CACHE=/tmp/snapshots
USER 10001:10001
EXPOSE 50051 8080
ENTRYPOINT ["/bin/sh", "/opt/entrypoint.sh"]
CMD ["serve", "--store", "/store", "--grpc", "0.0.0.0:50051", "--http", "0.0.0.0:8080"]
