route:
  receiver: retinue
  group_wait: 5s
receivers:
  - name: retinue
    webhook_configs:
      - url: http://127.0.0.1:8000/webhooks/alerts
        send_resolved: true
        http_config:
          authorization:
            credentials_file: webhook.token
