paths:
  /cluster:
    get:
      operationId: getCluster
      summary: The cluster in brief.
      responses:
        200:
          properties:
            name: string
            version: string
            started: Time
            jobs: {properties: {running: integer, waiting: integer}}
            problem: {type: [string, "null"], description: Why new jobs are being refused.}
            reservations:
              - properties: {name: string, hosts: Texts, start: Time, end: Time, maintenance: boolean}
  /hosts:
    get:
      operationId: listHosts
      summary: Compute hosts in hostlist order, with their devices and jobs.
      query:
        name: {type: string, description: A hostlist.}
        samples: {type: boolean, description: "Adds the latest readings, and has the hosts take one each second for 10 s."}
        limit: {type: integer, minimum: 1, maximum: 1000, default: 100}
        after: {type: string}
      responses:
        200:
          properties: {time: Time, hosts: [Host], next: Cursor}
  /hosts/{hosts}/drain:
    post:
      operationId: drainHosts
      summary: Keeps new jobs off a host or a hostlist. For admins.
      body: {properties: {reason: string}}
      responses: {204: null}
  /hosts/{hosts}/resume:
    post: {operationId: resumeHosts, summary: Returns them to service. For admins., responses: {204: null}}
  /hosts/{host}/devices/{device}/drain:
    post:
      operationId: drainDevice
      summary: Keeps new jobs off a device, named by its index or id. For admins.
      body: {properties: {reason: string}}
      responses: {204: null}
  /hosts/{host}/devices/{device}/resume:
    post: {operationId: resumeDevice, summary: Returns it to service. For admins., responses: {204: null}}
  /devices:
    get:
      operationId: getDevices
      summary: Free and held devices by type, host and user, as `muster gpus --json`.
      responses:
        200:
          properties:
            types: [Stock]
            hosts:
              - properties:
                  name: string
                  state: HostState
                  reservation: string?
                  maintenance: boolean
                  types: [Stock]
                  out_of_service:
                    - properties: {index: "integer?", id: "string?", reason: string}
                  problems: [Problem]
            users:
              - properties:
                  name: string
                  jobs: integer
                  gpus: integer
                  ipus: integer
                  shards: integer
                  types: {type: object, additionalProperties: {type: integer}}
  /partitions:
    get:
      operationId: listPartitions
      summary: The partitions, with what a job may ask of each.
      responses:
        200:
          properties: {partitions: [Partition]}
  /health:
    get:
      operationId: getHealth
      summary: Each host's latest checks, and where hosts differ, as `muster doctor --cluster --json`.
      responses: {200: Health}
  /health/check:
    post:
      operationId: checkHealth
      summary: Has every host check itself now, and waits for the results. For admins.
      responses: {200: Health}
  /invitations:
    post:
      operationId: inviteHost
      summary: Makes the line with which another host joins. For admins.
      body:
        required: []
        properties:
          role: {enum: [compute, login], default: compute}
          admin: {type: boolean, description: Admins keep their rights on that login host.}
          lifetime_seconds: {type: integer, default: 3600}
          uses: {type: integer, default: 1}
      responses:
        201:
          properties: {command: string, token: string, role: string, admin: boolean, uses: integer, expires: Time}
  /metrics:
    get:
      operationId: getMetrics
      summary: Jobs, hosts and devices, for Prometheus.
      query:
        samples: {type: boolean, description: As for /hosts.}
      responses:
        200:
          description: The text format, version 0.0.4.
          content: {text/plain: {schema: {type: string}}}
components:
  schemas:
    HostState: {enum: [up, drained, down, not responding, no pilot]}
    Problem:
      properties: {cause: string, remedy: "string?"}
    Stock:
      required: [type, total, free, held, out_of_service, unavailable, shards, free_shards]
      properties:
        type: {type: string, description: "As --gres takes it: gpu:a100."}
        total: integer
        free: integer
        held: integer
        out_of_service: integer
        unavailable: integer
        shards: integer
        free_shards: integer
        most_free_on_a_host: integer
    Host:
      properties:
        name: string
        state: HostState
        reason: string?
        reservation: string?
        maintenance: boolean
        features: Texts
        sample_age_seconds: number?
        cpus: integer
        cpus_allocated: number
        cpus_busy: number?
        memory_mib: integer
        memory_allocated_mib: integer
        memory_used_mib: integer?
        problems: [Problem]
        devices: [Device]
        jobs:
          - properties:
              id: string
              name: string
              user: string
              started: Time
              cpus: integer
              cpus_busy: number?
              memory_mib: integer
              memory_used_mib: integer?
              processes: integer?
              devices: [integer]
    Device:
      properties:
        index: integer?
        id: string?
        kind: string
        type: string?
        model: string?
        serial: string?
        pci_address: string?
        link: string?
        driver: string?
        compute_capability: string?
        state: {enum: [free, shared, held, out of service, unavailable, unscheduled]}
        reason: string?
        shards: integer
        free_shards: integer
        load_percent: integer?
        memory_mib: integer?
        memory_used_mib: integer?
        celsius: integer?
        watts: number?
        corrected_errors: integer?
        uncorrected_errors: integer?
        jobs:
          - properties: {id: string, user: string}
        processes:
          - properties: {pid: integer, name: "string?", user: "string?", job: "string?", memory_mib: "integer?"}
    Partition:
      properties:
        name: string
        state: {enum: [up, down, drain, inactive]}
        default: boolean
        preemptible: boolean
        hosts: {type: string, description: A hostlist.}
        host_count: integer
        max_time_seconds: integer?
        default_time_seconds: integer?
        most_cpus_on_a_host: integer
        most_memory_on_a_host_mib: integer
        features: Texts
        devices:
          - properties: {kind: string, type: "string?", total: integer, most_on_a_host: integer}
    Health:
      properties:
        fit: boolean
        hosts:
          - properties:
              host: string
              role: string
              fit: boolean
              connected: boolean
              checked: TimeOrNull
              checks:
                - properties: {name: string, result: {enum: [pass, warn, fail]}, found: string, remedy: string}
              facts: {type: object, additionalProperties: {type: string}}
              hardware:
                type: [object, "null"]
                properties:
                  cpus: integer
                  memory_mib: integer
                  sockets: integer
                  cores: integer
                  numa_nodes:
                    - properties: {cpus: string, memory_mib: integer}
        differences:
          - properties:
              role: string
              name: string
              majority: string?
              values:
                - properties: {value: string, hosts: Texts}
