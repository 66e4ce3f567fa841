# kubectl create configmap auditor-job --from-file=warehouse.toml
# The secret `auditor` holds AUDITOR_DB (Postgres), WAREHOUSE_URL, MODEL_RISK_ALERT_URL and
# AUDITOR_SUPPRESSION_KEY. A pod keeps no file, so make that key once (openssl rand -hex 32), and
# give the same one to whoever runs `auditor erase` or `auditor purge`.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: audit-credit
spec:
  schedule: "15 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3 # Each new pod takes up where the last one stopped.
      activeDeadlineSeconds: 14400
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: auditor
              image: registry.example.com/auditor:0.1.0 # Yours: auditor and the model's libraries.
              # A new pod remembers no trust, so a pickled model needs --trust.
              # Status 3 is a finished audit with a finding, which a retry would not change.
              command:
                - sh
                - -c
                - auditor run --config /job/warehouse.toml --trust || [ $? -eq 3 ]
              env:
                - { name: AUDITOR_LOG_FORMAT, value: json }
                - { name: AUDITOR_CONFIG_DIR, value: /tmp/auditor }
              envFrom:
                - secretRef: { name: auditor }
              volumeMounts:
                - { name: job, mountPath: /job, readOnly: true }
          volumes:
            - name: job
              configMap: { name: auditor-job }
