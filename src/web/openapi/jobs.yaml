paths:
  /jobs:
    get:
      operationId: listJobs
      summary: Jobs, the newest first, with those that ended long ago.
      description: A search that finds little may give a short or empty page that is not the last. Go by `next`.
      query:
        user: {type: string, description: "Names, between commas. So are the next five."}
        state: {type: string, description: "Such as PENDING,RUNNING."}
        partition: {type: string}
        account: {type: string}
        host: {type: string}
        id: {type: string, description: An array's id gives all of its tasks.}
        search: {type: string, description: "Words that must each be in the id, name or comment, in any case."}
        limit: {type: integer, minimum: 1, maximum: 1000, default: 100}
        after: {type: string}
      responses:
        200:
          properties: {jobs: [Job], next: Cursor}
    post:
      operationId: submitJob
      summary: Submits a batch job, as sbatch would from a login shell.
      parameters: [{$ref: "#/components/parameters/IdempotencyKey"}]
      body: Submission
      responses: {200: Submitted, 201: Submitted}
  /estimates:
    post:
      operationId: estimateJob
      summary: When a job would start, and what would start it sooner. Nothing is submitted.
      description: The script may be left out. A job that would be refused gets the same error here.
      body: Submission
      responses:
        200:
          properties: {job: Explanation, warnings: Texts}
  /job-options:
    get:
      operationId: listJobOptions
      summary: The options that a submission takes.
      responses:
        200:
          properties:
            options:
              - properties:
                  name: string
                  value: {type: [string, "null"], description: What it takes; null for a switch.}
                  help: string
  /jobs/{id}:
    get:
      operationId: getJob
      summary: One job, a task such as 12_3, or an array.
      responses:
        200:
          properties:
            job: Job
            tasks: {type: object, additionalProperties: {type: integer}, description: How many are in each state.}
            folder: string
            command: string?
            output: string?
            error: string?
            dependency: string?
            submit_line: {type: [string, "null"], description: This and the modules are for its owner and admins.}
            modules: Texts
            steps:
              - properties: {id: string, name: string, state: JobState, hosts: "string?", elapsed_seconds: integer}
  /jobs/{id}/why:
    get:
      operationId: explainJob
      summary: Why it waits or ended, as `muster why --json`.
      responses:
        200:
          properties: {jobs: [Explanation], remarks: Texts}
  /jobs/{id}/script:
    get:
      operationId: getJobScript
      summary: Its script, for its owner and admins.
      responses:
        200:
          properties: {script: string, arguments: Texts}
  /jobs/{id}/log:
    get:
      operationId: getJobLog
      summary: Its output file, for its owner and admins, as `muster logs`.
      query:
        stream: {enum: [output, error], default: output}
        lines: {type: integer, minimum: 0, description: "Of what is there already, only the last lines."}
        follow: {type: boolean, description: "Waits for the job to start, and goes on until it has ended."}
      responses:
        200:
          description: The bytes as the job wrote them.
          content: {text/plain: {schema: {type: string}}}
  /jobs/{id}/usage:
    get:
      operationId: getJobUsage
      summary: What it asked for and used, over time too, as `muster report --json`. 409 until it has started.
      responses: {200: JobUsage}
  /jobs/{id}/cancel:
    post: {operationId: cancelJob, summary: Cancels it., responses: {200: JobsChanged}}
  /jobs/{id}/hold:
    post: {operationId: holdJob, summary: Keeps it from starting., responses: {200: JobsChanged}}
  /jobs/{id}/release:
    post: {operationId: releaseJob, summary: Ends a hold., responses: {200: JobsChanged}}
  /jobs/{id}/requeue:
    post: {operationId: requeueJob, summary: Starts it afresh under the same id., responses: {200: JobsChanged}}
  /jobs/{id}/rerun:
    post:
      operationId: rerunJob
      summary: Submits one's own job again, as a new one, without its dependencies, start time and deadline.
      parameters: [{$ref: "#/components/parameters/IdempotencyKey"}]
      responses: {200: Submitted, 201: Submitted}
  /templates:
    get:
      operationId: listTemplates
      summary: Scripts to start from.
      responses:
        200:
          properties: {templates: [Template], warnings: Texts}
  /templates/{name}:
    put:
      operationId: saveTemplate
      summary: Saves one of the user's own.
      body:
        properties: {script: string}
      responses: {200: Template}
    delete:
      operationId: deleteTemplate
      summary: Deletes one of the user's own.
      responses: {204: null}
  /events:
    get:
      operationId: streamEvents
      summary: Server-sent events that say what has changed.
      description: >-
        `reset` comes first, and whenever changes may have been missed: fetch everything afresh. `jobs` carries a
        JobsEvent; jobs that start or end also change what hosts have free. `hosts` is for hosts, devices, partitions,
        reservations and health, and `requests` for quotas and access. `offline` says that the controller does not
        answer, until the next `reset`. Readings of load make no events.
      responses:
        200:
          description: It stays open.
          content: {text/event-stream: {schema: {type: string}}}
components:
  parameters:
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: A repeat with the same key gets the first job and status 200. Another request with it gets 409.
      schema: {type: string, maxLength: 255}
  schemas:
    JobState:
      enum: [PENDING, RUNNING, SUSPENDED, COMPLETING, COMPLETED, FAILED, CANCELLED, TIMEOUT, NODE_FAIL, REQUEUED,
             DEADLINE, OUT_OF_MEMORY, PREEMPTED, RESIZING]
    Job:
      properties:
        id: {type: string, description: "As routes and commands take it: 12, 12_3 or 12_[4-9]."}
        number: {type: integer, description: The record's own; lists are in this order.}
        array_id: string?
        task_count: integer
        name: string
        user: string
        kind: {enum: [batch, interactive, detached]}
        state: JobState
        reason: {type: [string, "null"], description: As squeue has it.}
        held: boolean
        partition: string
        account: string?
        qos: string?
        comment: string?
        hosts: string?
        nodes: {type: integer, description: "This and the next three are what it holds, or else what it asks for."}
        cpus: integer
        memory_mib: integer
        gpus: integer
        submitted: Time
        started: TimeOrNull
        ended: TimeOrNull
        elapsed_seconds: integer
        time_limit_seconds: integer?
        exit_code: integer?
        signal: integer?
        attempt: {type: integer, minimum: 1}
    JobsEvent:
      properties:
        jobs:
          - properties:
              id: {type: string, description: "For several tasks of an array, the array's."}
              number: integer
              user: string
              state: JobState
        complete: {type: boolean, description: False if more changed than are listed.}
    JobsChanged:
      properties:
        changed: Texts
        failures:
          - properties: {id: string, cause: string, remedy: "string?"}
        warnings: Texts
    Submission:
      required: []
      properties:
        script: {type: string, description: "The text of a script. Give this, a path or the option `wrap`."}
        path: {type: string, description: A script's file.}
        arguments: Texts
        folder: {type: string, description: "Where it is submitted from: by default the script's, or else home."}
        options:
          description: sbatch's long options, without the dashes. They override the script's lines.
          type: object
          additionalProperties: {type: [string, number, boolean]}
          examples: [{job-name: fit, gpus: "a100:2", time: "2:00:00", exclusive: true}]
        modules: {$ref: "#/components/schemas/Texts", description: "Loaded first, as by `module load --solve`."}
        module_swaps: {$ref: "#/components/schemas/Texts", description: Options of swaps that the solver has offered.}
    Submitted:
      properties: {id: string, repeated: boolean, warnings: Texts}
    Template:
      properties:
        name: string
        description: {type: string, description: The script's first comment.}
        origin: {enum: [user, site, built-in]}
        script: string
    Attempt:
      required: [attempt, state, hosts, start, end, limit, exit_code, signal, cancelled_by, preempted_for,
                 preemption_deadline]
      properties:
        attempt: integer
        state: JobState
        hosts: string?
        start: TimeOrNull
        end: TimeOrNull
        limit: TimeOrNull
        exit_code: integer?
        signal: integer?
        cancelled_by: string?
        preempted_for: string?
        preemption_deadline: TimeOrNull
        answer: {type: string, description: Of an earlier attempt.}
    Explanation:
      properties:
        id: string?
        name: string
        user: string
        state: string
        reason: string
        time: Time
        answer: {type: string, description: One sentence.}
        details: Texts
        blockers: Texts
        same_request: Texts
        estimate:
          type: [object, "null"]
          properties: {start: Time, hosts: string, partition: string}
        suggestions:
          - properties: {change: string, start: Time, starts_now: boolean, command: "string?", options: "string?"}
        run: Attempt?
        earlier_attempts: [Attempt]
    JobUsage:
      properties:
        id: string
        name: string
        user: string
        modules: Texts
        states: {type: object, additionalProperties: {type: integer}}
        resources:
          type: object
          additionalProperties:
            properties: {asked: "number?", least: "number?", median: "number?", most: "number?", runs_measured: integer}
        runs:
          - properties:
              id: string
              state: JobState
              hosts: string
              elapsed_seconds: integer
              cpus_busy: number?
              peak_memory_mib: integer?
              peak_memory_is_certain: boolean
              devices:
                - properties:
                    host: string
                    index: integer
                    id: string?
                    mean_load_percent: number?
                    peak_memory_mib: integer?
                    memory_mib: integer?
        load:
          - properties:
              start: Time
              seconds: number
              cpus_busy: number?
              memory_mib: integer?
              device_load_percent: integer?
              device_memory_mib: integer?
        suggestion:
          properties: {flags: Texts, notes: Texts}
