FROM node:24-slim AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
# Building apart from the install keeps this layer cached while the source changes.
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build
# All is bundled except libsql, which has a native binary.
RUN mkdir /app && cp -r --parents dist package.json LICENSE \
    $(npm query '#libsql, #libsql *' | node -p 'JSON.parse(fs.readFileSync(0)).map((p) => p.location).join(" ")') \
    /app

FROM node:24-slim
COPY --from=build /app /app
RUN ln -s /app/dist/pgwhy.cjs /usr/local/bin/pgwhy
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 1000:1000
ENTRYPOINT ["pgwhy"]
CMD ["--help"]
