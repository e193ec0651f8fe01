// Loads one bundle, and invokes it for each message from the parent, as the Lambda runtime would.
const { handler } = await import(process.argv[2]);
process.on('message', async ({ event, timeout }) => {
  const result = await handler(event, { getRemainingTimeInMillis: () => timeout }).catch((error) => ({
    error: String(error),
  }));
  process.send(result);
});
process.on('disconnect', () => process.exit());
process.send({ node: process.version });
