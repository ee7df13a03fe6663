import { APICallError, type LanguageModelV4 } from '@ai-sdk/provider';

const ERROR_TYPES: Record<number, string> = { 400: 'invalid_request_error', 429: 'rate_limit_exceeded' };

/** JSON would turn an error in a stream part into `{}`. */
function keepMessages(_key: string, value: unknown): unknown {
  return value instanceof Error ? { ...value, message: value.message } : value;
}

/**
 * A `fetch` for `createGateway` that hands each call to a real provider model, as AI Gateway does.
 *
 * @example
 * const upstream = createAnthropic({ apiKey: 'x', fetch: endpoint.fetch })('claude-opus-5-5');
 * const model = createGateway({ apiKey: 'x', fetch: gatewayFetch(upstream) })('anthropic/claude-opus-5.5');
 */
export function gatewayFetch(upstream: LanguageModelV4 | ((modelId: string) => LanguageModelV4)): typeof fetch {
  return async (_url, init) => {
    const headers = new Headers(init?.headers);
    const model = typeof upstream === 'function' ? upstream(headers.get('ai-language-model-id') ?? '') : upstream;
    const options = { ...JSON.parse(init?.body as string), abortSignal: init?.signal ?? undefined };
    try {
      if (headers.get('ai-language-model-streaming') !== 'true') {
        const { request: _request, response: _response, ...result } = await model.doGenerate(options);
        return Response.json(result);
      }
      const { stream } = await model.doStream(options);
      const events = new TransformStream({
        transform: (part, controller) => controller.enqueue(`data: ${JSON.stringify(part, keepMessages)}\n\n`),
      });
      const body = stream.pipeThrough(events).pipeThrough(new TextEncoderStream());
      return new Response(body, { headers: { 'content-type': 'text/event-stream' } });
    } catch (error) {
      if (!APICallError.isInstance(error)) throw error;
      const status = error.statusCode && error.statusCode >= 400 ? error.statusCode : 500;
      const type = ERROR_TYPES[status] ?? 'internal_server_error';
      return Response.json({ error: { message: error.message, type } }, { status });
    }
  };
}
