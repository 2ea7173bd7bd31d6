FROM python:3.11-slim AS build
RUN python -m venv /opt/gensearch
WORKDIR /source
COPY . .
RUN /opt/gensearch/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/gensearch /opt/gensearch
RUN useradd --create-home --uid 1000 gensearch && install --directory --owner gensearch /state
# numba cannot keep its compiled kernels beside packages that this user may not write to.
ENV PATH=/opt/gensearch/bin:$PATH NUMBA_CACHE_DIR=/home/gensearch/.cache/numba
USER 1000
WORKDIR /home/gensearch
VOLUME /state
EXPOSE 50051
ENTRYPOINT ["gensearch"]
# A container's loopback cannot be published. Publish the port on the host's instead: -p 127.0.0.1:50051:50051
CMD ["serve", "--host", "0.0.0.0", "--insecure", "--state", "/state"]
