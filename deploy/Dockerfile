# From the root of the checkout: docker build -f deploy/Dockerfile -t seine .
FROM python:3.12-slim-bookworm

# redis-server is for a crawl without a shared Redis. tini passes signals on and reaps dead workers' children.
RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium-headless-shell redis-server tini \
    && rm -rf /var/lib/apt/lists/*

COPY . /tmp/seine
RUN pip install --no-cache-dir --constraint /tmp/seine/requirements.lock "/tmp/seine[browser,office]" \
    && rm -r /tmp/seine \
    && useradd --create-home --uid 1000 seine \
    && install -d -o seine -g seine /data

USER seine
# The kernels serve only processors like the one that builds the image. On others, each new container compiles.
RUN python -m seine.precompile
WORKDIR /data
VOLUME /data
ENV SEINE_DIR=/data/crawl
EXPOSE 8000
ENTRYPOINT ["tini", "--", "seine"]
CMD ["--help"]
