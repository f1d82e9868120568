// `npm run types` makes schema.d.ts from the OpenAPI document, so tsc holds the pages to that document.
import type { components, operations } from "./schema";

type Schemas = components["schemas"];
type JsonOf<Response> = Response extends { content: { "application/json": infer Body } } ? Body : never;
type Successes<Responses> = Responses[keyof Responses & (200 | 201)];

/** The reply to an operation that has succeeded. */
export type Reply<Id extends keyof operations> = JsonOf<Successes<operations[Id]["responses"]>>;

export type Device = Schemas["Device"];
export type Explanation = Schemas["Explanation"];
export type Host = Schemas["Host"];
export type Job = Schemas["Job"];
export type JobsEvent = Schemas["JobsEvent"];
export type JobState = Schemas["JobState"];
export type ModuleRefusal = Schemas["ModuleRefusal"];
export type Partition = Schemas["Partition"];
export type Petition = Schemas["Request"];
export type Stock = Schemas["Stock"];
export type Submission = Schemas["Submission"];
export type Template = Schemas["Template"];
