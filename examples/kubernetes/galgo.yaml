# Three nodes. README.md has the image and the secret that they need.
apiVersion: v1
kind: ConfigMap
metadata:
  name: galgo
data:
  galgo.hcl: |
    data_dir = "/var/lib/galgo"

    transport "tcp" {}
    transport "http" {}

    cluster "raft" {
      secret = env("GALGO_CLUSTER_SECRET")
      tls {}

      node "galgo-0" {
        host  = "galgo-0.galgo-nodes.${env("NAMESPACE")}.svc"
        bind  = "0.0.0.0"
        ports = { peer = 9090, tcp = 8090, http = 3000 }
      }
      node "galgo-1" {
        host  = "galgo-1.galgo-nodes.${env("NAMESPACE")}.svc"
        bind  = "0.0.0.0"
        ports = { peer = 9090, tcp = 8090, http = 3000 }
      }
      node "galgo-2" {
        host  = "galgo-2.galgo-nodes.${env("NAMESPACE")}.svc"
        bind  = "0.0.0.0"
        ports = { peer = 9090, tcp = 8090, http = 3000 }
      }
    }
---
# Gives each pod its name. No node is ready until it has reached the others.
apiVersion: v1
kind: Service
metadata:
  name: galgo-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: galgo }
  ports:
    - { name: peer, port: 9090 }
    - { name: tcp, port: 8090 }
    - { name: http, port: 3000 }
---
# The clients' seed, which leads only to nodes that are ready.
apiVersion: v1
kind: Service
metadata:
  name: galgo
spec:
  selector: { app.kubernetes.io/name: galgo }
  ports:
    - { name: tcp, port: 8090 }
    - { name: http, port: 3000 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: galgo
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: galgo }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: galgo
spec:
  serviceName: galgo-nodes
  replicas: 3
  # The first start needs every node. Updates still go one pod at a time.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: { app.kubernetes.io/name: galgo }
  template:
    metadata:
      labels: { app.kubernetes.io/name: galgo }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would be GALGO_ variables
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: { app.kubernetes.io/name: galgo }
      containers:
        - name: galgo
          image: registry.example.com/galgo:VERSION
          args: [serve, --config, /etc/galgo/galgo.hcl, --node, $(POD)]
          env:
            - name: POD
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
            - name: NAMESPACE
              valueFrom:
                fieldRef: { fieldPath: metadata.namespace }
            - name: GALGO_CLUSTER_SECRET
              valueFrom:
                secretKeyRef: { name: galgo, key: cluster-secret }
            - name: GALGO_ROOT_PASSWORD
              valueFrom:
                secretKeyRef: { name: galgo, key: root-password }
            - name: GALGO_PASSWORD # for commands under `kubectl exec`
              valueFrom:
                secretKeyRef: { name: galgo, key: root-password }
          ports:
            - { name: peer, containerPort: 9090 }
            - { name: tcp, containerPort: 8090 }
            - { name: http, containerPort: 3000 }
          # /healthz answers while a node waits for a majority. Opening its data may take a while.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: { cpu: "1", memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/galgo, readOnly: true }
            - { name: data, mountPath: /var/lib/galgo }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: galgo }
        - name: tmp # for the sockets of plugins
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 100Gi }
