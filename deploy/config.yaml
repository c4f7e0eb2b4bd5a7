# Every node reads this. Providers come from the keys in .env, such as OPENAI_API_KEY, unless you name them here.
logging: {format: json}
