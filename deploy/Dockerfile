# From the source folder:
#   docker build -f deploy/Dockerfile -t annotator .
#   docker run --rm -u "$(id -u)" -v "$PWD:/data" annotator annotator annotate proteins.faa -o proteins.gff3
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/annotator && /opt/annotator/bin/pip install --no-cache-dir '/source[hpc]'

FROM python:3.11-slim
# Nextflow needs ps to watch a task.
RUN apt-get update && apt-get install -y --no-install-recommends procps && rm -r /var/lib/apt/lists
COPY --from=build /opt/annotator /opt/annotator
# For the CPU that builds the image. On another kind, a container compiles into NUMBA_CACHE_DIR.
RUN /opt/annotator/bin/annotator compile
ENV PATH=/opt/annotator/bin:$PATH NUMBA_CACHE_DIR=/tmp/numba
WORKDIR /data
USER 1000
CMD ["annotator", "--help"]
