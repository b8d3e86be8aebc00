# For `make localstack`. Later images than this one need an account's token.
services:
  localstack:
    image: localstack/localstack:4.14.0
    ports:
      - 127.0.0.1:4566:4566
    environment:
      DYNAMODB_REMOVE_EXPIRED_ITEMS: "1"
      # Functions reach the suite's own server by this host name. This edition does not
      # mount layers, so `make localstack` builds the runtime into the directory for /opt.
      LAMBDA_DOCKER_FLAGS: --add-host host.docker.internal:host-gateway -v ${TADKA_LAYER_DIRECTORY}:/opt:ro
      LAMBDA_RUNTIME_ENVIRONMENT_TIMEOUT: "120"
    volumes:
      # LocalStack runs each function in a container of its own.
      - /var/run/docker.sock:/var/run/docker.sock
