# From the root of the checkout: docker build -f deploy/Dockerfile -t seine .
FROM python:3.12-slim-bookworm

# redis-server is for a crawl without a shared Redis. tini passes signals on and reaps dead workers' children.
RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium-headless-shell redis-server tini \
    && rm -rf /var/lib/apt/lists/*

# For search by meaning: --build-arg EXTRAS=browser,office,semantic
ARG EXTRAS=browser,office
COPY . /tmp/seine
# The base image has no bytecode for the standard library, and an ordinary user cannot write it.
RUN pip install --no-cache-dir --constraint /tmp/seine/requirements.lock "/tmp/seine[$EXTRAS]" \
    && python -m compileall -q -x site-packages "$(python -c 'import os; print(os.path.dirname(os.__file__))')" \
    && rm -r /tmp/seine \
    && useradd --create-home --uid 1000 seine \
    && install -d -o seine -g seine /data /var/cache/seine

USER seine
# The kernels serve only processors like the one that builds the image. On others, each new container compiles.
# numba reads only a cache that it can write, and `--user` may name any id.
ENV NUMBA_CACHE_DIR=/var/cache/seine
RUN python -m seine.precompile && chmod -R a+rwX "$NUMBA_CACHE_DIR"
WORKDIR /data
VOLUME /data
ENV SEINE_DIR=/data/crawl
EXPOSE 8000
ENTRYPOINT ["tini", "--", "seine"]
CMD ["--help"]
