import { Button } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { Pause, Play, RotateCw, SquareTerminal, X } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { ApiError, call, newIdempotencyKey } from "../../api/client";
import { ACTIVE_STATES, jobPath } from "../../api/jobs";
import { useMe } from "../../api/me";
import { useAction } from "../../api/queries";
import type { Job, Reply } from "../../api/types";
import { Confirm } from "../../components/Confirm";
import { notifyWarnings } from "../../components/notify";

async function changeJob(id: string, verb: string): Promise<void> {
  const { failures, warnings } = await call<Reply<"cancelJob">>("POST", `${jobPath(id)}/${verb}`);
  notifyWarnings(warnings);
  const [failure] = failures;
  if (failure) throw new ApiError(409, `job ${failure.id}: ${failure.cause}`, failure.remedy ?? "");
}

function RunAgain({ id }: { id: string }) {
  const [, navigate] = useLocation();
  // One key for as long as the page is open: trying again after a lost reply makes no second job.
  const [headers] = useState(() => ({ "Idempotency-Key": newIdempotencyKey() }));
  const rerun = useAction(() => call<Reply<"rerunJob">>("POST", `${jobPath(id)}/rerun`, { headers }), {
    onSuccess(submitted) {
      notifyWarnings(submitted.warnings);
      navigate(jobPath(submitted.id));
    },
  });
  return (
    <Button
      variant="default"
      leftSection={<RotateCw size={16} />}
      loading={rerun.isPending}
      onClick={() => rerun.mutate()}
    >
      Run again
    </Button>
  );
}

interface Props {
  /** As in the address: an array's id stands for all of its tasks. */
  id: string;
  job: Job;
  /** The job's state, or those of an array's tasks. */
  states: string[];
  held: boolean;
  isArray: boolean;
}

export function JobActions({ id, job, states, held, isArray }: Props) {
  const me = useMe();
  const [confirming, confirmation] = useDisclosure();
  const change = useAction((verb: string) => changeJob(id, verb), { refreshes: ["/jobs"] });
  const own = job.user === me.user;
  if (!own && !me.admin) return null;
  return (
    <>
      {own && !isArray && job.state === "RUNNING" && (
        <Button
          component={Link}
          href={`/terminal?job=${encodeURIComponent(job.id)}`}
          variant="default"
          leftSection={<SquareTerminal size={16} />}
        >
          Open a terminal
        </Button>
      )}
      {states.includes("PENDING") && (
        <Button
          variant="default"
          leftSection={held ? <Play size={16} /> : <Pause size={16} />}
          onClick={() => change.mutate(held ? "release" : "hold")}
        >
          {held ? "Release" : "Hold"}
        </Button>
      )}
      {own && job.kind === "batch" && <RunAgain id={id} />}
      {states.some((state) => ACTIVE_STATES.includes(state)) && (
        <Button
          variant="default"
          c="var(--mantine-color-error)"
          leftSection={<X size={16} />}
          onClick={confirmation.open}
        >
          Cancel
        </Button>
      )}
      <Confirm
        opened={confirming}
        title={`Cancel job ${id}?`}
        verb="Cancel the job"
        onConfirm={() => change.mutate("cancel")}
        onClose={confirmation.close}
      >
        {job.name} will be stopped, or taken out of the queue. The files that it has written are kept.
      </Confirm>
    </>
  );
}
