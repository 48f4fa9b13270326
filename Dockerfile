FROM python:3.13-slim AS build
WORKDIR /build
ENV UV_COMPILE_BYTECODE=1
RUN python -m venv /opt/tools && /opt/tools/bin/pip install uv==0.13.15

# The lock also holds the build tools. As a constraint, it pins and checks only what is needed.
COPY pyproject.toml requirements.lock ./
RUN python -m venv --without-pip /opt/fanboard \
    && /opt/tools/bin/uv pip install --python /opt/fanboard --require-hashes \
        --requirements pyproject.toml --constraints requirements.lock
COPY . .
RUN /opt/tools/bin/uv pip install --python /opt/fanboard --no-deps --build-constraints requirements.lock .

FROM python:3.13-slim
COPY --from=build /opt/fanboard /opt/fanboard
RUN useradd --create-home --uid 10001 fanboard
USER 10001
WORKDIR /home/fanboard
ENV PATH=/opt/fanboard/bin:$PATH PYTHONUNBUFFERED=1
EXPOSE 8640
CMD ["fanboard", "api", "--host", "0.0.0.0", "--port", "8640"]
