# From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu -t setspan:cpu .
#   docker build -f deploy/Dockerfile --target cuda -t setspan:cuda .

FROM golang:1.27-bookworm AS build
WORKDIR /src
COPY Makefile go.mod go.sum ./
RUN make setup && go mod download
COPY . .
RUN make install PREFIX=/out

FROM build AS build-cuda
RUN make install-cuda PREFIX=/out

FROM debian:12-slim AS runtime
# Debian removes the previous version of a package at each security update, so pinned versions would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates curl opencv-data libopenblas0-pthread libheif1 \
        libavcodec59 libavformat59 libswscale6 \
        libopencv-calib3d406 libopencv-dnn406 libopencv-highgui406 libopencv-objdetect406 \
        libopencv-photo406 libopencv-video406 libopencv-videoio406 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home setspan \
    && install -d -m 1777 /cache
ENV SETSPAN_CACHE=/cache
USER 10001
WORKDIR /data
EXPOSE 8080
HEALTHCHECK --start-period=2m CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8080/healthz"]
ENTRYPOINT ["setspan"]
CMD ["serve", "/models/model.setspan", "--listen", "0.0.0.0:8080"]

# NVIDIA's container toolkit adds the driver at run time.
FROM runtime AS cuda
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build-cuda /out /usr/local
CMD ["serve", "/models/model.setspan", "--listen", "0.0.0.0:8080", "--device", "cuda"]

FROM runtime AS cpu
COPY --from=build /out /usr/local
