# docker compose -f examples/compose.yaml run --build tests
services:
  llmsim:
    build: ..
    read_only: true
    environment:
      LLMSIM_SCENARIO: short_stop.yaml
    volumes:
      - ../scenarios:/scenarios:ro  # Put your own folder here.
    ports:
      - 127.0.0.1:8000:8000  # For the journal page.

  tests:  # Put your own suite here.
    image: curlimages/curl
    environment:
      OPENAI_BASE_URL: http://llmsim:8000/v1
    command: ["--fail", "--json", '{"prompt": "Hi"}', "http://llmsim:8000/v1/completions"]
    depends_on:
      llmsim:
        condition: service_healthy
