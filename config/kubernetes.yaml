# Three daemons with a GPU each. First build config/Containerfile, and make the tokens:
#   echo "app run $(openssl rand -hex 24)" >tokens
#   kubectl create secret generic gpubridge --from-file=tokens
apiVersion: v1
kind: ConfigMap
metadata:
  name: gpubridge
data:
  gpubridged.conf: |
    [daemon]
    listen = ipc:///run/gpubridge/gpubridge.sock
    listen = grpc://0.0.0.0:8001
    listen = http://0.0.0.0:8002?role=monitor
    kernel_dir = /etc/gpubridge/kernels
    # For the cluster to stop sending calls, and then for running jobs.
    drain_delay = 10s
    drain_timeout = 30s

    [access]
    tokens = /etc/gpubridge/secrets/tokens
    # This trusts the cluster's network. Otherwise listen on grpcs://, and add [tls].
    allow_insecure_network = yes

    [limits]
    # A share would be of the node's memory, not of the container's.
    memory = 6GiB
    principal_memory = 5GiB
    connection_memory = 4GiB
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: gpubridge-kernels
data:
  square.kernel: |
    [kernel]
    id = square
    arg = x: in f32[n]
    arg = y: out f32[n]
    arg = n: i32
    batch = n
    threads = n
    group = 256

    [cuda]
    source = square.cu
  square.cu: |
    __global__ void square(const float *x, float *y, int n)
    {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n)
            y[i] = x[i] * x[i];
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gpubridge
spec:
  replicas: 3
  # A surge would wait for a spare GPU.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app: gpubridge}
  template:
    metadata:
      labels: {app: gpubridge}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8002"}
    spec:
      # Above drain_delay and drain_timeout together.
      terminationGracePeriodSeconds: 50
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gpubridged
          image: gpubridge:0.1.0
          args: [--config, /etc/gpubridge/config/gpubridged.conf]
          ports:
            - {name: grpc, containerPort: 8001}
            - {name: monitor, containerPort: 8002}
          resources:
            requests: {cpu: "2"}
            limits: {memory: 8Gi, nvidia.com/gpu: 1}
          startupProbe:
            httpGet: {path: /livez, port: monitor}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: monitor}
          readinessProbe:
            httpGet: {path: /readyz, port: monitor}
            periodSeconds: 2
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/gpubridge/config}
            - {name: kernels, mountPath: /etc/gpubridge/kernels}
            - {name: secrets, mountPath: /etc/gpubridge/secrets}
            - {name: state, mountPath: /var/lib/gpubridge}
            - {name: run, mountPath: /run/gpubridge}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: gpubridge}}
        - {name: kernels, configMap: {name: gpubridge-kernels}}
        - {name: secrets, secret: {secretName: gpubridge, defaultMode: 0440}}
        - {name: state, emptyDir: {}}
        - {name: run, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
# Headless: a client that dials dns:///gpubridge:8001 with round_robin balances each call.
apiVersion: v1
kind: Service
metadata:
  name: gpubridge
spec:
  clusterIP: None
  selector: {app: gpubridge}
  ports:
    - {name: grpc, port: 8001, appProtocol: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gpubridge
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: gpubridge}
