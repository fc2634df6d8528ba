# The model APIs that Sluice knows. A call belongs to the first entry with a path that fits its own.
# Api.java describes an entry's fields, PathSuffix.java how a path is written, and Figure.java how a figure is.

- name: Counting tokens, moderation and files
  calls: free
  paths: [/count_tokens, /responses/input_tokens, '/{model}:countTokens', '/{model}:computeTokens', /count-tokens:rawPredict,
          '/model/{model}/count-tokens', /tokenize, /detokenize, /moderations, /graders/validate, /files, /files:register,
          /check-api-key]
- name: Managing Ollama's models
  calls: free
  paths: [/api/show, /api/pull, /api/push, /api/copy, /api/create, /api/blobs/*, /api/me, /api/signout]
  other-models: [source, from]

- name: A batch job
  calls: refused
  paths:
    - /batches
    - /batch/jobs
    - /batchPredictionJobs
    - /embed-jobs
    - /model-invocation-job
    - /*:batchGenerateContent
    - /*:asyncBatchEmbedContent
  hides-model: true
- name: Training, or an evaluation
  calls: refused
  paths: [/fine_tuning/jobs, /fine_tuning/jobs/*/start, /fine_tuning/jobs/*/resume, /graders/run, /evals/*/runs, /tuningJobs,
          /tunedModels, /finetuned-models, /model-customization-jobs]
  hides-model: true
- name: A realtime session
  calls: refused
  paths: [/realtime/calls, /realtime/calls/*/accept, /realtime/client_secrets, /realtime/sessions, /realtime/transcription_sessions,
          /auth_tokens, /model/*/invoke-with-bidirectional-stream]
  hides-model: true
- name: A hosted agent's run
  calls: refused
  paths: [/threads/runs, /threads/*/runs, /submit_tool_outputs, /chatkit/sessions, /v1/sessions, /v1/sessions/*/events, /v1/deployments,
          /v1/deployments/*/run, /v1/dreams, /triggers, /triggers/*/executions]
  hides-model: true
- name: A video job
  calls: refused
  paths: [/videos, /videos/*/remix, /videos/edits, /videos/extensions, /async-invoke, '/{model}:predictLongRunning']
- name: Speech, a translation of audio, or OCR
  calls: refused
  paths: [/audio/speech, /audio/translations, /ocr]

- name: OpenAI's chat completions, which Azure, Groq, Mistral and many others also serve
  paths: [/completions, '/engines/{model}/completions', '/engines/{model}/chat/completions']
  # Gemini's imitation has its thoughts in the total alone.
  rest-is-output-at: [/v1beta/openai/chat/completions, /endpoints/openapi/chat/completions]
  caps: [max_tokens, max_completion_tokens, n_predict]
  choices: [n, best_of]
  tiers: service_tier
  other-models: [models]
  model-behind: [agent_id]
  asks-for-usage: true
  within: x_groq
  usage:
    input: usage.prompt_tokens + usage.connector_tokens
    cached-input: [usage.prompt_tokens_details.cached_tokens, usage.num_cached_tokens, usage.prompt_cache_hit_tokens]
    cache-write: usage.prompt_tokens_details.cache_write_tokens
    audio-input: usage.prompt_tokens_details.audio_tokens
    image-input: usage.prompt_tokens_details.image_tokens
    output: usage.completion_tokens
    audio-output: usage.completion_tokens_details.audio_tokens
    image-output: usage.completion_tokens_details.image_tokens
    search: [usage.server_tool_use_details.web_search_requests, usage.connectors.web_search]
    model: model
    total: usage.total_tokens
  tier: service_tier
  text: [choices.delta.content, choices.delta.content.text, choices.delta.content.thinking.text, choices.delta.reasoning,
         choices.delta.reasoning_content, choices.delta.refusal, choices.delta.audio.transcript,
         choices.delta.tool_calls.function.arguments, choices.delta.function_call.arguments,
         choices.message.content, choices.message.reasoning, choices.message.reasoning_content, choices.message.refusal,
         choices.message.tool_calls.function.arguments, choices.message.function_call.arguments, choices.text]
  finish: choices.finish_reason
  error: {error: {message: '{message}', type: '{code}', code: '{code}'}}

- name: OpenAI's Responses
  paths: [/responses, /responses/compact]
  caps: max_output_tokens
  tiers: service_tier
  other-models: tools.model
  model-behind: prompt.id
  refused-with: {background: 'true'}
  within: response
  usage:
    input: usage.input_tokens
    cached-input: usage.input_tokens_details.cached_tokens
    cache-write: usage.input_tokens_details.cache_write_tokens
    image-input: usage.input_tokens_details.image_tokens
    output: usage.output_tokens
    search: output[action.type=search]
    total: usage.total_tokens
    unreported: output[type=image_generation_call]
  tier: service_tier
  text: [delta, output.content.text, output.arguments]
  error-event: error
  error: {type: error, code: '{code}', message: '{message}', param: null, sequence_number: '{events}',
          error: {message: '{message}', type: '{code}', code: '{code}'}}

- name: OpenAI's images
  paths: [/images/generations, /images/edits, /images/variations]
  usage:
    input: usage.input_tokens
    image-input: usage.input_tokens_details.image_tokens
    output: usage.output_tokens
    image-output: usage.output_tokens - usage.output_tokens_details.text_tokens
    total: usage.total_tokens

- name: OpenAI's transcriptions
  paths: [/audio/transcriptions]
  refused-with: {response_format: [text, srt, vtt]}
  usage:
    input: usage.input_tokens
    audio-input: usage.input_token_details.audio_tokens
    output: usage.output_tokens
    total: usage.total_tokens
    seconds: [usage.seconds, duration]

- name: Anthropic's Messages, also on Vertex
  paths: [/v1/messages, '/{model}:rawPredict', '/{model}:streamRawPredict']
  caps: [max_tokens, fallbacks.max_tokens]
  tiers: [speed, fallbacks.speed, inference_geo]
  other-models: [tools.model, fallbacks.model, fallbacks]
  within: message
  usage:
    input: usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens
    cached-input: usage.cache_read_input_tokens
    cache-write: usage.cache_creation_input_tokens
    cache-write-1h: usage.cache_creation.ephemeral_1h_input_tokens
    output: usage.output_tokens
    search: usage.server_tool_use.web_search_requests
    total: usage.total_tokens
  parts: usage.iterations
  tier: [usage.service_tier, usage.speed, usage.inference_geo]
  text: [delta.text, delta.thinking, delta.partial_json, content.text, content.thinking]
  error-event: error
  error: {type: error, error: {type: rate_limit_error, message: '{message}', code: '{code}'}}

- name: Gemini's generateContent, also on Vertex
  paths: ['/{model}:generateContent', '/{model}:streamGenerateContent', '/{model}:generateAnswer']
  caps: generationConfig.maxOutputTokens
  choices: generationConfig.candidateCount
  tiers: serviceTier
  usage:
    input: usageMetadata.promptTokenCount + usageMetadata.toolUsePromptTokenCount
    cached-input: usageMetadata.cachedContentTokenCount
    cached-audio-input: usageMetadata.cacheTokensDetails[modality=audio].tokenCount
    audio-input: usageMetadata.promptTokensDetails[modality=audio].tokenCount - usageMetadata.cacheTokensDetails[modality=audio].tokenCount
    image-input: usageMetadata.promptTokensDetails[modality=image].tokenCount - usageMetadata.cacheTokensDetails[modality=image].tokenCount
    output: usageMetadata.candidatesTokenCount + usageMetadata.thoughtsTokenCount
    audio-output: usageMetadata.candidatesTokensDetails[modality=audio].tokenCount
    image-output: usageMetadata.candidatesTokensDetails[modality=image].tokenCount
    search: candidates.groundingMetadata.webSearchQueries[]
    total: usageMetadata.totalTokenCount
  tier: [usageMetadata.serviceTier, usageMetadata.trafficType]
  text: candidates.content.parts.text
  error: {error: {code: 429, message: '{message}', status: RESOURCE_EXHAUSTED}}

- name: Gemini's Interactions
  paths: [/interactions]
  caps: generation_config.max_output_tokens
  tiers: service_tier
  model-behind: agent
  refused-with: {background: 'true', service_tier: deferred}
  within: interaction
  usage:
    input: usage.total_input_tokens + usage.total_tool_use_tokens
    cached-input: usage.total_cached_tokens
    cached-audio-input: usage.cached_tokens_by_modality[modality=audio].tokens
    audio-input: usage.input_tokens_by_modality[modality=audio].tokens - usage.cached_tokens_by_modality[modality=audio].tokens
    image-input: usage.input_tokens_by_modality[modality=image].tokens - usage.cached_tokens_by_modality[modality=image].tokens
    output: usage.total_output_tokens + usage.total_thought_tokens
    audio-output: usage.output_tokens_by_modality[modality=audio].tokens
    image-output: usage.output_tokens_by_modality[modality=image].tokens
    search: usage.grounding_tool_count[type=google_search].count
    total: usage.total_tokens
  tier: service_tier
  text: [delta.text, delta.content.text, delta.arguments, steps.content.text]
  error-event: error
  error: {event_type: error, error: {code: '{code}', message: '{message}'}}

- name: Vertex's predict
  paths: ['/{model}:predict']
  caps: [parameters.maxOutputTokens, parameters.max_new_tokens]
  usage:
    input: predictions[].embeddings.statistics.token_count

- name: Bedrock's Converse
  paths: ['/model/{model}/converse', '/model/{model}/converse-stream', /converse, /converse-stream]
  hides-model: true
  caps: inferenceConfig.maxTokens
  tiers: serviceTier.type
  usage:
    input:
      - usage.inputTokens + usage.cacheReadInputTokens + usage.cacheWriteInputTokens
      - usage.inputTokens + usage.cacheReadInputTokenCount + usage.cacheWriteInputTokenCount
    cached-input: [usage.cacheReadInputTokens, usage.cacheReadInputTokenCount]
    cache-write: [usage.cacheWriteInputTokens, usage.cacheWriteInputTokenCount]
    cache-write-1h: usage.cacheDetails[ttl=1h].inputTokens
    output: usage.outputTokens
    total: usage.totalTokens
  tier: serviceTier.type
  text: [delta.text, delta.reasoningContent.text, delta.toolUse.input, output.message.content.text]
  finish: stopReason

- name: Bedrock's InvokeModel, whose body is the model's own
  paths: ['/model/{model}/invoke', '/model/{model}/invoke-with-response-stream', /model/*/*/invoke,
          /invoke-with-response-stream]
  hides-model: true
  caps: [max_tokens, max_completion_tokens, max_gen_len, textGenerationConfig.maxTokenCount, inferenceConfig.maxTokens]
  other-models: [tools.model, fallbacks.model, fallbacks]
  usage:
    input:
      - header:x-amzn-bedrock-input-token-count + header:x-amzn-bedrock-cache-read-input-token-count + header:x-amzn-bedrock-cache-write-input-token-count
      - amazon-bedrock-invocationMetrics.inputTokenCount + amazon-bedrock-invocationMetrics.cacheReadInputTokenCount + amazon-bedrock-invocationMetrics.cacheWriteInputTokenCount
    cached-input: [header:x-amzn-bedrock-cache-read-input-token-count, amazon-bedrock-invocationMetrics.cacheReadInputTokenCount]
    cache-write: [header:x-amzn-bedrock-cache-write-input-token-count, amazon-bedrock-invocationMetrics.cacheWriteInputTokenCount]
    output: [header:x-amzn-bedrock-output-token-count, amazon-bedrock-invocationMetrics.outputTokenCount]
  tier: header:x-amzn-bedrock-service-tier
  is-summary: true
  text: [generation, outputText, contentBlockDelta.delta.text, outputs.text]

- name: Cohere's chat
  paths: [/v2/chat]
  caps: max_tokens
  within: delta
  usage:
    input: usage.billed_units.input_tokens
    output: usage.billed_units.output_tokens
    search: usage.billed_units.search_units
  text: [delta.message.content.text, delta.message.content.thinking, delta.message.tool_plan,
         delta.message.tool_calls.function.arguments, message.content.text]
  error-event: message-end
  error: {type: message-end, delta: {finish_reason: ERROR, error: '{message}'}}

- name: Cohere's other APIs
  paths: [/v1/chat, /v1/generate, /v1/summarize, /rerank]
  caps: max_tokens
  within: response
  usage:
    input: meta.billed_units.input_tokens + meta.billed_units.image_tokens
    image-input: meta.billed_units.image_tokens
    output: meta.billed_units.output_tokens
    search: meta.billed_units.search_units
  text-at-its-paths: text
  error: {event_type: stream-end, is_finished: true, finish_reason: ERROR, error: '{message}'}

- name: Mistral's conversations, whose path is a free call at OpenAI
  paths: [/conversations, /conversations/*, /conversations/*/restart]
  with: [inputs, tool_confirmations, from_entry_id]
  caps: completion_args.max_tokens
  hides-model: true
  text: [content, outputs.content]
  error-event: conversation.response.error
  error: {type: conversation.response.error, code: 429, message: '{message}'}

- name: Ollama
  paths: [/api/chat, /api/generate]
  caps: options.num_predict
  usage:
    input: prompt_eval_count
    output: eval_count
  text: [message.content, message.thinking, response, thinking]
  error: {error: '{message}'}

- name: Embeddings, and Gemini's cache
  paths: [/embeddings, /embed, '/{model}:embedContent', '/{model}:batchEmbedContents', /cachedContents]
  has-no-output: true

- name: Stopping or polling a job
  calls: free
  paths: [/cancel, /*:cancel, /fine_tuning/jobs/*/pause, /realtime/calls/*/hangup, /*:fetchPredictOperation]
- name: Stored things and definitions
  calls: free
  paths: [~/uploads/**, ~/vector_stores/**, ~/fileSearchStores/**, /cachedContents/*, ~/containers, ~/conversations,
          ~/conversations/conv_*, ~/conversations/conv_*/items, ~/threads, ~/threads/thread_*/**, /chat/completions/chatcmpl-*,
          ~/libraries/**, ~/datasets, ~/memory_stores/**, ~/vaults/**, ~/skills, ~/skills/skill_*/**, ~/assistants, ~/assistants/asst_*,
          ~/agents, ~/agents/agent_*, ~/agents/agent_*/archive, ~/environments/**, ~/evals, ~/evals/eval_*]
