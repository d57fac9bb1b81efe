# Four shards of one task, two at a time. Each can write to /work and /tmp and nowhere else.
apiVersion: batch/v1
kind: Job
metadata:
  name: cordon-example
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 2
  backoffLimit: 0
  template:
    metadata:
      # On the pod: the runtime never sees the Job's own annotations.
      annotations:
        cordon-sandbox.github.io/writable: /work,/tmp
    spec:
      runtimeClassName: cordon
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: task
          image: busybox:1.37
          command:
            - sh
            - -ec
            - |
              echo "shard $JOB_COMPLETION_INDEX" >/work/result
              if touch /etc/note; then
                echo "the annotation is not in force" >&2
                exit 1
              fi
              cat /work/result
          securityContext:
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: work
              mountPath: /work
      volumes:
        - name: work
          emptyDir: {}
