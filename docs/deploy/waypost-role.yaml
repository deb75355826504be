apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: waypost-drive
rules:
  - { apiGroups: [batch], resources: [jobs], verbs: [create, list, delete] }
  - { apiGroups: [""], resources: [pods, events], verbs: [get, list] }
  - { apiGroups: [""], resources: [pods/exec], verbs: [get, create] }
