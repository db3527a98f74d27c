# For the Dask Kubernetes operator. The image is that of the Dockerfile, and the claim 'annotator-data' holds the files.
# Traffic is not encrypted, so the policy below lets only this job's pods reach the scheduler and workers.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: annotator
spec:
  job:
    metadata: &member
      labels: {app: annotator}
    spec:
      restartPolicy: Never  # Bad input would fail for ever. After any other failure, apply it again: it resumes.
      volumes: &volumes
        - {name: data, persistentVolumeClaim: {claimName: annotator-data}}
      containers:
        - name: job
          image: annotator
          volumeMounts: &mounts
            - {name: data, mountPath: /data}
          command: [sh, -c]
          args:
            - exec annotator annotate proteins.faa -o proteins.gff3.gz --resume --wait 600 --scheduler "$DASK_SCHEDULER_ADDRESS"
  cluster:
    spec:
      worker:
        replicas: 16
        metadata: *member
        spec:
          volumes: *volumes
          containers:
            - name: worker
              image: annotator
              volumeMounts: *mounts
              args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1", --memory-limit, "0", --no-dashboard]
              resources:
                requests: {cpu: "1", memory: 1Gi}
      scheduler:
        metadata: *member
        spec:
          containers:
            - name: scheduler
              image: annotator
              args: [dask, scheduler, --no-dashboard]
              env:
                - {name: DASK_DISTRIBUTED__ADMIN__LOW_LEVEL_LOG_LENGTH, value: "0"}
                - {name: DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__START, value: "False"}
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
        service:
          type: ClusterIP
          selector: {dask.org/cluster-name: annotator, dask.org/component: scheduler}
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: annotator
spec:
  podSelector:
    matchLabels: {app: annotator}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: annotator}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: dask-operator}
