// anywidget gives each widget 2 s to load its script, and after that drops all its messages for good.
// The time also runs while the browser is busy with plots and maths, so a slow computer would get dead
// widgets. The limit is no option of anywidget's, and can be lifted only where its timer is made.
{
  const ANYWIDGET_LIMIT_MS = 2000;
  const timeout = AbortSignal.timeout.bind(AbortSignal);
  AbortSignal.timeout = (ms) => timeout(ms === ANYWIDGET_LIMIT_MS ? 100 * ms : ms);
}
