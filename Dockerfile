# Targets: `cpu`, the default, and `cuda`. The CUDA libraries come as wheels, so the host needs only its driver.
FROM python:3.11-slim AS source
RUN python -m venv /opt/gensearch
ENV PATH=/opt/gensearch/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY . .

FROM source AS build-cuda
RUN pip install --constraint constraints.txt .

FROM source AS build-cpu
# PyTorch's index of CPU-only wheels keeps several GB of CUDA libraries out of the image. It need not have the
# pinned versions of other packages, so those wait for the next step.
ARG TORCH_INDEX=""
RUN pip install --no-deps --constraint constraints.txt ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch
RUN pip install --constraint constraints.txt .

FROM python:3.11-slim AS base
RUN useradd --create-home --uid 1000 gensearch && install --directory --owner gensearch /state
# KubeRay starts `ray` from a login shell, which resets PATH.
RUN ln --symbolic /opt/gensearch/bin/ray /usr/local/bin/ray
# numba cannot keep its compiled kernels beside packages that this user may not write to.
ENV PATH=/opt/gensearch/bin:$PATH NUMBA_CACHE_DIR=/state/cache/numba GENSEARCH_CACHE=/state/cache/gensearch
# SigLIP is downloaded on first use, and should outlast the container.
ENV HF_HOME=/state/cache/huggingface
# A container's loopback cannot be published. So it starts only with TLS and a token, or with GENSEARCH_INSECURE=true.
ENV GENSEARCH_HOST=0.0.0.0 GENSEARCH_STATE=/state
USER 1000
WORKDIR /home/gensearch
VOLUME /state
EXPOSE 50051
HEALTHCHECK --interval=30s --timeout=15s --start-period=5m CMD ["gensearch", "health"]
ENTRYPOINT ["gensearch"]
CMD ["serve"]

FROM base AS cuda
# Triton builds a small launcher with the C compiler. Without one, images are drawn by a slower path.
USER root
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev && rm --recursive /var/lib/apt/lists
USER 1000
ENV TRITON_CACHE_DIR=/state/cache/triton
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility GENSEARCH_DEVICE=cuda
COPY --from=build-cuda /opt/gensearch /opt/gensearch

FROM base AS cpu
ENV GENSEARCH_DEVICE=cpu
COPY --from=build-cpu /opt/gensearch /opt/gensearch
