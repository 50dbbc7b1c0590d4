FROM maven:3-eclipse-temurin-17 AS build
WORKDIR /source
COPY . .
RUN mvn -B -q -Dquick -Dmaven.test.skip=true package \
    && mkdir /cleave && tar -xzf target/cleave-*.tar.gz -C /cleave --strip-components 1

FROM eclipse-temurin:17-jre
COPY --from=build /cleave /opt/cleave
RUN useradd --system --create-home --uid 6432 cleave
USER 6432
ENV PATH=/opt/cleave/bin:$PATH \
    CLEAVE_LISTEN=0.0.0.0:6432 \
    CLEAVE_HTTP=0.0.0.0:6480 \
    CLEAVE_JAVA_OPTS=-XX:MaxRAMPercentage=50
EXPOSE 6432 6480
ENTRYPOINT ["cleave"]
CMD ["serve"]
