version: v2
modules:
  - path: proto
    lint:
      use: [STANDARD, COMMENT_SERVICE, COMMENT_RPC, COMMENT_MESSAGE, COMMENT_ENUM]
      ignore_only:
        # Both services take uploads, in the same messages.
        RPC_REQUEST_RESPONSE_UNIQUE: [proto/greenlight/v1/batch_service.proto, proto/greenlight/v1/run_service.proto]
    breaking:
      use: [FILE]
      # The executor carries its own guest, so the two always match.
      ignore: [proto/greenlight/guest]
  # Written by tools/protodeps from the Go module that the server links,
  # so the rules that compile are the rules that run.
  - path: bin/proto-deps
