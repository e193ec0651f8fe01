# Merge into Argo CD's argocd-cm. It replaces the built-in check of a Cluster.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
data:
  resource.customizations.health.postgresql.cnpg.io_Cluster: |
    local prefixes = { "", "pgwhy.io/" } -- add any other conditions.prefix

    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- The operator's verdict.
    local hibernation = conditions["cnpg.io/hibernation"]
    if hibernation and hibernation.status == "True" then
      return { status = "Suspended", message = hibernation.message }
    end
    local phases = {
      ["Cluster in healthy state"] = "Healthy",
      ["Failing over"] = "Degraded",
      ["Not enough disk space"] = "Degraded",
      ["Invalid cluster definition"] = "Degraded",
      ["Unable to create required cluster objects"] = "Degraded",
      ["Cluster has incomplete or invalid image catalog"] = "Degraded",
      ["Cluster is unrecoverable and needs manual intervention"] = "Degraded",
      ["Cluster is in an unrecoverable state, needs manual intervention"] = "Degraded",
      ["Instance Status Extraction Error: HTTP communication issue"] = "Degraded",
      ["Cluster cannot execute instance online upgrade due to missing architecture binary"] = "Degraded",
      ["Cluster cannot proceed to reconciliation due to an unknown plugin being required"] = "Degraded",
      ["Cluster cannot proceed to reconciliation due to an error while interacting with plugins"] = "Degraded",
    }
    local health = { status = phases[status.phase or ""] or "Progressing", message = status.phaseReason or status.phase }
    if (obj.metadata.annotations or {})["cnpg.io/reconciliationLoop"] == "disabled" then
      health = { status = "Suspended", message = "Reconciliation is disabled." }
    elseif hibernation and health.status == "Healthy" then
      health = { status = "Progressing", message = hibernation.message }
    end

    -- pgwhy's conditions can only make it worse.
    local rank = { Healthy = 1, Suspended = 2, Progressing = 3, Degraded = 4 }
    local function worsen(verdict, condition)
      local message = condition.message
      if verdict == "Degraded" and condition.observedGeneration ~= obj.metadata.generation then
        verdict, message = "Progressing", "Waiting for pgwhy to judge the new spec."
      end
      if rank[verdict] >= rank[health.status] then
        health = { status = verdict, message = message }
      end
    end
    local expected = {
      Bootstrapping = "Progressing", Switchover = "Progressing", Restarting = "Progressing",
      Upgrading = "Progressing", Hibernated = "Progressing", Fenced = "Suspended",
    }
    for _, prefix in ipairs(prefixes) do
      local provisioning = conditions[prefix .. "Provisioning"] or {}
      local degraded = conditions[prefix .. "Degraded"] or {}
      local available = conditions[prefix .. "Available"] or {}
      if provisioning.status == "False" then worsen("Degraded", provisioning) end
      if degraded.status == "True" then worsen("Degraded", degraded) end
      if available.status == "False" then worsen(expected[available.reason] or "Degraded", available) end
    end
    return health
