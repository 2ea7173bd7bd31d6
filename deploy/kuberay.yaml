# A Ray cluster of GPU workers, with the server beside its head. It needs the KubeRay operator, the image's `cuda`
# target where the cluster can pull it, and two secrets:
#   openssl rand -hex 32 > token.txt
#   kubectl create secret tls gensearch-tls --cert cert.pem --key key.pem
#   kubectl create secret generic gensearch-tokens --from-file client=token.txt --from-literal ray=$(openssl rand -hex 32)
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: gensearch-state
spec:
  accessModes: [ReadWriteOnce] # SQLite needs a block volume, not a network file system
  resources:
    requests: { storage: 20Gi }
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: gensearch
spec:
  rayVersion: 2.61.0
  enableInTreeAutoscaling: true # it adds pods while searches are queued, and removes those that the server gives back
  autoscalerOptions:
    env:
      - &ray-auth { name: RAY_AUTH_MODE, value: token }
      - &ray-token
        name: RAY_AUTH_TOKEN
        valueFrom: { secretKeyRef: { name: gensearch-tokens, key: ray } }
      - &no-reports { name: RAY_USAGE_STATS_ENABLED, value: "0" }
  headGroupSpec:
    rayStartParams: { num-cpus: "0", num-gpus: "0", include-dashboard: "false" }
    template:
      metadata:
        labels: { app: gensearch-server }
      spec:
        enableServiceLinks: false # or the Service below would set GENSEARCH_PORT
        terminationGracePeriodSeconds: 45
        securityContext: &user { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
        containers:
          - name: ray-head
            image: &image gensearch:cuda
            env: [*ray-auth, *ray-token, *no-reports]
            resources:
              limits: { cpu: "1", memory: 4Gi }
            # KubeRay's own probes need Ray's dashboard and wget, and the image has neither.
            readinessProbe: { tcpSocket: { port: 6379 } }
            livenessProbe: { tcpSocket: { port: 6379 }, initialDelaySeconds: 60 }
            lifecycle:
              preStop: { exec: { command: [sleep, "25"] } } # the server drains first
            volumeMounts:
              - &sockets { name: ray-sockets, mountPath: /tmp/ray }
              - &objects { name: ray-objects, mountPath: /dev/shm }
          # It has no readiness probe: it is healthy only with workers, and they need the head's pod to be ready.
          - name: server
            image: *image
            args: [serve]
            env:
              - *ray-auth
              - *ray-token
              - name: POD_IP
                valueFrom: { fieldRef: { fieldPath: status.podIP } }
              - { name: GENSEARCH_RAY_ADDRESS, value: "$(POD_IP):6379" }
              - { name: GENSEARCH_DEVICE, value: cuda }
              - { name: GENSEARCH_TLS_CERT, value: /tls/tls.crt }
              - { name: GENSEARCH_TLS_KEY, value: /tls/tls.key }
              - { name: GENSEARCH_METRICS_PORT, value: "9464" }
              - name: GENSEARCH_TOKEN
                valueFrom: { secretKeyRef: { name: gensearch-tokens, key: client } }
            resources:
              limits: { cpu: "2", memory: 4Gi }
            volumeMounts:
              - *sockets
              - *objects
              - { name: state, mountPath: /state }
              - { name: tls, mountPath: /tls, readOnly: true }
        volumes:
          - { name: ray-sockets, emptyDir: {} }
          - { name: ray-objects, emptyDir: { medium: Memory } }
          - { name: state, persistentVolumeClaim: { claimName: gensearch-state } }
          - { name: tls, secret: { secretName: gensearch-tls } }
  workerGroupSpecs:
    - groupName: gpu
      replicas: 1
      minReplicas: 1
      maxReplicas: 16
      rayStartParams: { node-manager-port: "6380" }
      template:
        spec:
          enableServiceLinks: false
          securityContext: *user
          containers:
            - name: ray-worker
              image: *image
              env: [*ray-auth, *ray-token, *no-reports]
              resources:
                # For two workers on the GPU, each with three to six processes. The memory is an estimate.
                limits: { cpu: "4", memory: 24Gi, nvidia.com/gpu: 1 }
              readinessProbe: { tcpSocket: { port: 6380 } }
              livenessProbe: { tcpSocket: { port: 6380 }, initialDelaySeconds: 60 }
---
apiVersion: v1
kind: Service
metadata:
  name: gensearch
spec:
  selector: { app: gensearch-server }
  ports:
    - { name: grpc, port: 50051 }
    - { name: metrics, port: 9464 }
