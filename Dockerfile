# Any image that has Python 3.11 or later, with pip, will do as BASE.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
# For a build with no network: --no-index --find-links=/src/build/wheels
ARG PIP_OPTIONS=""
# "[tokenizer]" adds that extra.
ARG EXTRAS=""
COPY . /src
RUN python3 -m venv --without-pip /opt/llmsim \
    && python3 -m pip --python /opt/llmsim/bin/python install --no-cache-dir ${PIP_OPTIONS} "/src${EXTRAS}"

FROM ${BASE}
COPY --from=build /opt/llmsim /opt/llmsim
ENV PATH=/opt/llmsim/bin:/usr/local/bin:/usr/bin:/bin LLMSIM_HOST=0.0.0.0 PYTHONDONTWRITEBYTECODE=1
# A new volume that is mounted here gets this owner, so that --tls-ca can write to it.
RUN mkdir /tls && chown 65532:65532 /tls
WORKDIR /scenarios
USER 65532:65532
EXPOSE 8000
# -P keeps a mounted llmsim.py off the import path.
HEALTHCHECK --interval=2s --timeout=3s --start-period=10s CMD ["python", "-P", "-m", "llmsim.healthcheck"]
ENTRYPOINT ["llmsim"]
CMD ["serve"]
