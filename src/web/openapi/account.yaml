paths:
  /me:
    get:
      operationId: getMe
      summary: The caller.
      responses:
        200:
          properties: {user: string, uid: integer, home: string, admin: boolean}
  /usage:
    get:
      operationId: getUsage
      summary: The hours for which jobs held devices and CPUs, as `muster usage --json`.
      query:
        since: {type: string, description: A date or a time. By default 30 days before the end.}
        until: {type: string}
        month: {type: string, description: "As 2027-01, in place of those two."}
        user: {type: string, description: "Names, between commas. So are the next two."}
        account: {type: string}
        partition: {type: string}
        by: {enum: [both, user, account], default: both}
      responses:
        200:
          properties: {since: Time, until: Time, usage: [UsageRow], total: UsageRow}
  /quota:
    get:
      operationId: getQuota
      summary: A user's quota, limits and fair share, as `muster quota --json`.
      query:
        user: {type: string, description: By default the caller.}
      responses:
        200:
          properties:
            user: string
            uid: integer
            gpus_within: number
            gpus_beyond: number
            gpus_outside: number
            jobs_beyond: Texts
            accounts:
              - properties: {account: string, quota_gpus: "integer?", share: number, usage: number, fair_share: number}
            limits:
              - properties:
                  description: string
                  scope: string
                  name: string
                  per: string
                  account: string
                  measure: string
                  gpu_type: string
                  most: integer
                  used: integer?
            requests: [Request]
            grant_rules:
              - properties: {gpus: integer, span_s: integer, rest_s: integer}
  /access:
    get:
      operationId: getAccess
      summary: The accounts, and which of them a user may charge, as `muster access --json`.
      query:
        user: {type: string, description: By default the caller.}
      responses:
        200:
          properties:
            user: string
            uid: integer
            accounts:
              - properties:
                  account: string
                  parent: string
                  description: string
                  member: boolean
                  default: boolean
                  sponsor: boolean
                  qos: Texts
                  default_qos: string
                  sponsors: Texts
            requests: [Request]
  /requests/{kind}:
    parameters: [{$ref: "#/components/parameters/RequestKind"}]
    get:
      operationId: listRequests
      summary: The caller's requests and grants, and those that the caller may decide.
      query:
        all: {type: boolean, description: Past ones too.}
      responses:
        200:
          properties: {requests: [Request]}
    post:
      operationId: fileRequest
      summary: Asks for a larger quota, or to join an account.
      body:
        required: []
        properties:
          gpus: {type: integer, description: "For a quota: how many in all."}
          account: {type: string, description: For access.}
          until: {type: string, description: "A date, a time, now+3days or never. A quota needs it."}
          why: string
          user: {type: string, description: "From someone who may decide it: grants it to this user unasked."}
      responses: {201: Request}
  /requests/{kind}/{id}/{decision}:
    parameters:
      - $ref: "#/components/parameters/RequestKind"
      - {name: decision, in: path, required: true, schema: {enum: [approve, deny, withdraw, revoke]}}
    post:
      operationId: decideRequest
      summary: Decides a request, takes it back, or ends a grant.
      body:
        required: []
        properties:
          why: string
          gpus: {type: integer, description: This and the next approve something other than what was asked for.}
          until: string
      responses: {200: Request}
  /ssh-keys:
    get:
      operationId: listSshKeys
      summary: The public keys with which the caller reaches their jobs.
      responses:
        200:
          properties: {keys: [SshKey]}
    post:
      operationId: addSshKey
      summary: Adds one.
      body:
        properties:
          key: {type: string, description: The text of a .pub file.}
      responses: {201: SshKey}
  /ssh-keys/{id}:
    delete: {operationId: removeSshKey, summary: Removes one., responses: {204: null}}
  /modules:
    get:
      operationId: listModules
      summary: The modules and recipes that a login shell finds.
      responses:
        200:
          properties:
            modules:
              - properties: {name: string, versions: Texts}
            recipes: {$ref: "#/components/schemas/Texts", description: For the option `modules` of a submission.}
  /modules/solve:
    post:
      operationId: solveModules
      summary: Finds modules that can be loaded together, or says why there are none, as `module solve --json`.
      body:
        required: [modules]
        properties:
          modules: {$ref: "#/components/schemas/Texts", description: "Such as CUDA, CUDA/10.0 or CUDA@11:."}
          partition: {type: string, description: The set must suit its drivers and GPUs.}
          swaps: Texts
      responses:
        200: {oneOf: [ModuleSet, ModuleRefusal]}
components:
  parameters:
    RequestKind: {name: kind, in: path, required: true, schema: {enum: [quota, access]}}
  schemas:
    UsageRow:
      required: [jobs, cpu_hours, gpu_hours, ipu_hours, devices]
      properties:
        user: string
        uid: integer
        account: string
        jobs: integer
        cpu_hours: number
        gpu_hours: number
        ipu_hours: number
        devices:
          - properties: {kind: string, type: string, hours: number}
    Request:
      required: [id, user, uid, until, why, filed, state, decided, decided_by, answer]
      properties:
        id: integer
        user: string
        uid: integer
        gpus: integer
        account: string
        until: TimeOrNull
        why: string
        filed: Time
        state: {enum: [open, lapsed, granted, expired, denied, withdrawn, returned, revoked]}
        decided: TimeOrNull
        decided_by: string?
        answer: string
    SshKey:
      properties: {id: string, name: string, type: string, fingerprint: string, created: Time}
    ModuleSet:
      properties:
        command: string
        modules: Texts
        unloads: Texts
        consistent: boolean
        warnings: Texts
        notes: Texts
        waived: Texts
    ModuleRefusal:
      properties:
        consistent: {const: false}
        reasons:
          - properties: {requests: Texts, chains: Texts, sources: Texts}
        complete: boolean
        leave_out: [Texts]
        ask_for: Texts
        install: Texts
        swaps:
          - properties: {option: string, under: string, replace: string, with: string, modules: Texts, notes: Texts}
