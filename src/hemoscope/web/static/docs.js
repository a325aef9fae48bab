// The validator would send this server's address to swagger.io.
SwaggerUIBundle({ url: "/openapi.json", dom_id: "#docs", validatorUrl: null, defaultModelsExpandDepth: 0 });
