# An image for a runner. Build it with: podman build -t acpmux-runner - < Containerfile
# Add what your project needs to build and test, since a runner's container has no network of its own.
FROM docker.io/library/node:24-bookworm-slim

# bubblewrap is for a scheduler such as Kubernetes, where acpmux confines the agent inside the container.
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates git git-lfs procps \
 && rm -rf /var/lib/apt/lists/*

# These are the versions that `acpmux harness install` pins.
RUN npm install --global --no-audit --no-fund \
      @agentclientprotocol/claude-agent-acp@0.101.0 \
      @agentclientprotocol/codex-acp@2.13.0 \
 && npm cache clean --force

USER root
