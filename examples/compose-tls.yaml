# docker compose -f examples/compose-tls.yaml run --build tests
services:
  llmsim:
    build: ..
    read_only: true
    environment:
      LLMSIM_TLS_NAME: llmsim
      LLMSIM_TLS_CA: /tls/ca.pem
    volumes:
      - tls:/tls

  tests:  # Put your own suite here.
    image: curlimages/curl
    environment:
      OPENAI_BASE_URL: https://llmsim:8000/v1
      CURL_CA_BUNDLE: /tls/ca.pem  # Or your client's own variable.
    volumes:
      - tls:/tls:ro
    command: ["--fail", "--json", '{"prompt": "Hi"}', "https://llmsim:8000/v1/completions"]
    depends_on:
      llmsim:
        condition: service_healthy

volumes:
  tls:  # A new volume takes its owner from the image's folder /tls.
