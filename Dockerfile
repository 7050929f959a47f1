# Any Debian image with Python 3.11, its headers and its venv module will do.
ARG BASE_IMAGE=python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
# pyeda has no wheel. The compiler stays behind in this stage.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv /opt/venv
# The dependencies get a layer of their own, which edits to the code leave cached.
COPY docker/constraints.txt /src/constraints.txt
RUN /opt/venv/bin/pip install --no-cache-dir --requirement /src/constraints.txt

FROM build AS wheel
COPY LICENSE README.md pyproject.toml setup.cfg /src/
COPY tfq_qnn /src/tfq_qnn
RUN /opt/venv/bin/pip wheel --no-cache-dir --no-deps --no-build-isolation --wheel-dir /wheels /src

FROM ${BASE_IMAGE}
COPY --from=build /opt/venv /opt/venv
COPY --from=wheel /wheels /opt/wheels
# With no index, this fails if the pinned packages do not satisfy setup.cfg.
RUN /opt/venv/bin/pip install --no-cache-dir --no-index --find-links /opt/wheels "tfq_qnn[hardware]" \
    && useradd --uid 1000 --no-create-home --home-dir /tmp qnn \
    && install --directory --owner qnn /results
COPY experiments /opt/experiments
# Keras and Matplotlib keep caches in HOME, which has to be writable whichever --user is given.
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/bin:/bin HOME=/tmp NUMBA_CACHE_DIR=/var/cache/numba
COPY docker/warm_up.py /opt/warm_up.py
# Compiles the simulator for this type of CPU. Another type compiles it again, so any user may write there.
RUN HOME=/root python /opt/warm_up.py \
    && chmod --recursive a+rwX "$NUMBA_CACHE_DIR"
USER qnn
WORKDIR /results
CMD ["tfq-qnn", "qcnn"]
