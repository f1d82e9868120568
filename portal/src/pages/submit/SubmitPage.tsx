import { Button, Stack, Text } from "@mantine/core";
import { Send } from "lucide-react";
import { useEffect, useState } from "react";
import { useLocation } from "wouter";
import { call, newIdempotencyKey } from "../../api/client";
import { jobPath } from "../../api/jobs";
import { useAction } from "../../api/queries";
import type { Reply, Submission } from "../../api/types";
import { notifyWarnings } from "../../components/notify";
import { Page } from "../../components/Page";
import { Section } from "../../components/Section";
import { Failure } from "../../components/states";
import { useAddressQuery } from "../../components/useAddressQuery";
import { EMPTY_DRAFT, isComplete, submissionOf, useDraft, type DraftProps } from "./draft";
import { Estimate } from "./Estimate";
import { ModulesSection } from "./ModulesSection";
import { ResourcesSection } from "./ResourcesSection";
import { ScriptSection } from "./ScriptSection";

const UNANSWERED = "submit-unanswered";

/** The key lasts as long as the form, so that sending it again after a lost reply makes no second job. */
function keyFor(submission: Submission): string {
  const text = JSON.stringify(submission);
  const last = JSON.parse(sessionStorage.getItem(UNANSWERED) ?? "null") as { text: string; key: string } | null;
  const key = last?.text === text ? last.key : newIdempotencyKey();
  sessionStorage.setItem(UNANSWERED, JSON.stringify({ text, key }));
  return key;
}

function useSubmit() {
  const [, navigate] = useLocation();
  const send = (json: Submission) => {
    return call<Reply<"submitJob">>("POST", "/jobs", { json, headers: { "Idempotency-Key": keyFor(json) } });
  };
  return useAction(send, {
    showsError: true,
    onSuccess({ id, warnings }) {
      sessionStorage.removeItem(UNANSWERED);
      notifyWarnings(warnings);
      navigate(jobPath(id));
    },
  });
}

/** /submit?script=PATH chooses that file. What was filled in for another script would override its lines. */
function useScriptFromAddress({ draft, change }: DraftProps): void {
  const [parameters, setParameters] = useAddressQuery();
  const path = parameters.get("script");
  useEffect(() => {
    if (path === null) return;
    setParameters({}, { replace: true });
    change(path === draft.path ? { source: "file" } : { ...EMPTY_DRAFT, script: draft.script, source: "file", path });
  }, [path, draft, change, setParameters]);
}

export default function SubmitPage() {
  const form = useDraft();
  const submit = useSubmit();
  const [clearings, setClearings] = useState(0);
  useScriptFromAddress(form);
  const clear = () => {
    form.change(EMPTY_DRAFT);
    submit.reset();
    setClearings(clearings + 1);
  };
  return (
    <Page
      title="Submit a job"
      description="Say what to run and what it needs. It starts as soon as there is room."
      actions={
        <Button variant="default" onClick={clear}>
          Clear the form
        </Button>
      }
    >
      <div className="columns">
        <Stack gap="lg" key={clearings}>
          <ScriptSection {...form} />
          <ResourcesSection {...form} />
          <ModulesSection {...form} />
        </Stack>
        <Stack pos="sticky" top={16}>
          <Section title="Expected start">
            <Stack>
              <Estimate {...form} />
              <Failure error={submit.error} />
              <Button
                size="md"
                leftSection={<Send size={16} />}
                disabled={!isComplete(form.draft)}
                loading={submit.isPending}
                onClick={() => submit.mutate(submissionOf(form.draft))}
              >
                Submit
              </Button>
              {!isComplete(form.draft) && (
                <Text size="xs" c="dimmed" ta="center">
                  First write a command, or choose a template or a file.
                </Text>
              )}
            </Stack>
          </Section>
        </Stack>
      </div>
    </Page>
  );
}
